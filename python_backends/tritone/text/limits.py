"""What a text may cost. Each limit has a part that any text gets, and a part that grows with its words."""

from collections.abc import Set

from tritone.core.errors import TooLargeError

MAX_VOICES = 64
PASSAGES, BYTES_PER_PASSAGE = 1000, 10
READING, READING_PER_CHARACTER = 5000, 12  # characters; a table of long numbers comes to 9 for each


def check_passages(count: int, size: int) -> None:
    """Each passage is at least one generation, however short it is. `size` is the bytes of all of them."""
    if count > PASSAGES + size // BYTES_PER_PASSAGE:
        raise TooLargeError(
            f"text has too many short paragraphs, breaks or changes of voice; the limit is {PASSAGES}, "
            f"and one more for every {BYTES_PER_PASSAGE} bytes that are spoken"
        )


def check_voices(names: Set[str]) -> None:
    if len(names - {""}) > MAX_VOICES:
        raise TooLargeError(f"text names over {MAX_VOICES} voices, which is the limit")


def check_reading(characters: int, written: int) -> None:
    if characters > READING + READING_PER_CHARACTER * written:
        raise TooLargeError(
            f"text is too long once its numbers, signs and pronunciations are spelt out; the limit is "
            f"{READING:,} characters, and {READING_PER_CHARACTER} more for each that is written"
        )
