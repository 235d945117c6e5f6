"""Written text to the words that are spoken, in segments that each fit one generation.

`segments` is the entry point: `markup` finds the passages, `normalize` reads each by the `rules` in the
words of one of the `languages`, and `split` cuts the reading. `limits` bounds what all that may cost.
"""

from tritone.text.markup import PARAGRAPH_PAUSE, has_speech

__all__ = ["PARAGRAPH_PAUSE", "has_speech"]
