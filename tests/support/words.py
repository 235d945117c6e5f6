"""Reading word times."""

import numpy as np


def edges(words):
    return np.array([(word.start, word.end) for word in words]).ravel()


def words_of(chunks):
    """A stream's words, each of which must have come with the chunk in which it ends."""
    words, sent = [], 0
    for chunk in chunks:
        before, sent = sent, sent + len(chunk.samples)
        assert all(before <= round(word.end * chunk.sample_rate) <= sent for word in chunk.words)
        words += chunk.words
    assert (np.diff(edges(words)) >= 0).all()
    return words
