"""The unit in which a text is spoken."""

from typing import NamedTuple

import numpy as np

from tritone.core.errors import InvalidArgumentError, NothingToSayError
from tritone.core.tensors import Array


class Segment(NamedTuple):
    """A span of text that is spoken by one generation."""

    reading: str = ""  # what the model is given to say
    written: str = ""  # the same span of the user's text, without markup
    pause: float = 0.0  # seconds of silence after it
    pause_before: float = 0.0  # only a <break> that opens the text gives one
    tokens: Array = np.zeros(0, np.int32)  # of the reading, if its family tokenises while it splits
    voice: str = ""  # the name that a <voice> tag gives, in place of the request's voice
    rate: float = 1.0  # from <prosody rate>; it multiplies the request's speed
    language: str = ""  # from xml:lang, for a family that tells its model the language apart from the tokens


def no_segments(text: str) -> InvalidArgumentError:
    """The error for a text that gave no segment."""
    return NothingToSayError() if text.strip() else InvalidArgumentError("text is empty")
