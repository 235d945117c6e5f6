"""XTTS splits a short English text at once, but sends one in the language `auto` to another stage."""

from tritone.text.detect import detect, is_surely_english

_LONGEST = 1000  # characters; a longer text goes to that stage anyway


def load() -> bool:
    """Read the detector's model, which takes 80 MB. False if it is not installed."""
    try:
        detect("Any words.")
    except ImportError:
        return False
    return True


def is_short_english(text: str) -> bool:
    """True only if the server would find the same, whichever languages its checkpoint has."""
    return len(text) <= _LONGEST and "<" not in text and is_surely_english(text)
