"""From the blocks that a reader found, in any kind of file, to the chapters that are spoken.

`gutenberg`, `apparatus`, `notes` and `contents` take out what is not the book's prose, and count it in a
`LeftOut`. `chapters` then groups the rest by its `headings`.
"""

from tritone.cli.narration.document import Document
from tritone.cli.narration.layout import apparatus, chapters, contents, guess, gutenberg, notes
from tritone.cli.narration.layout.blocks import Block, LeftOut


def document(blocks: list[Block], left_out: LeftOut, is_plain: bool = False) -> Document:
    found = gutenberg.remove(blocks, left_out)
    apparatus.remove(blocks, left_out)
    notes.mark(blocks, left_out)
    # Plain text marks no headings, and neither does much that word processors save.
    is_guessed = not any(block.level or block.chapter is not None for block in blocks)
    guess.propose(_written(blocks), is_guessed)
    listed = contents.remove(_written(blocks), left_out)
    apparatus.remove_page_numbers(_written(blocks), left_out)
    if is_guessed:
        guess.confirm(_written(blocks), listed)
    found.chapters = chapters.of(blocks, is_plain, is_guessed)
    found.left_out = left_out.messages()
    return found


def _written(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.text]
