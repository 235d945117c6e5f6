"""From the blocks that a reader found, in any kind of file, to the chapters that are spoken.

`gutenberg`, `apparatus`, `notes` and `contents` take out what is not the book's prose, and count it in a
`LeftOut`. `chapters` then groups the rest by its `headings`.
"""

from tritone.cli.narration.document import Document
from tritone.cli.narration.layout import apparatus, chapters, contents, guess, gutenberg, notes
from tritone.cli.narration.layout.blocks import Block, LeftOut


def document(blocks: list[Block], left_out: LeftOut, is_plain: bool = False) -> Document:
    """Plain text marks no headings, so they are guessed."""
    found = gutenberg.remove(blocks, left_out)
    apparatus.remove(blocks, left_out)
    notes.mark(blocks, left_out)
    written = [block for block in blocks if block.text]
    if is_plain:
        guess.propose(written)
    listed = contents.remove(written, left_out)
    apparatus.remove_page_numbers([block for block in written if block.text], left_out)
    if is_plain:
        guess.confirm([block for block in written if block.text], listed)
    found.chapters = chapters.of(blocks, is_plain)
    found.left_out = left_out.messages()
    return found
