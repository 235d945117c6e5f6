"""What a narration tells its user."""

import sys

from tritone.audio.encode import printable


def log(message: str) -> None:
    """A line on standard error, above the progress bar. A book's text in it cannot steer the terminal."""
    from tqdm import tqdm

    tqdm.write(printable(message), file=sys.stderr)
