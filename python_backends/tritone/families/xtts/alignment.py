"""From attention weights to the text token that each audio token speaks."""

import numpy as np

from tritone.core.tensors import Array

LOOKAHEAD = 3  # an audio token's place is settled by this many later ones, so a stream finds the same
_LONGEST_STEP = 4  # text tokens that one audio token can pass
_SKIP_COST = 0.5  # in nats, for each text token that a step leaves out
_FLOOR = 0.02  # added to every weight, so that one stray glance cannot drag the path along


def align(attention: Array) -> Array:
    """From [..., audio tokens, text tokens] to positions [..., audio tokens], which never go back.

    It is Viterbi decoding with a fixed lag: each position is on the best monotonic path through the audio
    up to `LOOKAHEAD` tokens later. Pad with zeros, which favour no position.
    """
    emission = np.log(np.moveaxis(attention, -2, 0) + np.float32(_FLOOR))
    # The best score of a path that ends at each place, having begun before the first text token.
    reached, best = np.empty_like(emission), np.full_like(emission[0], -np.inf)
    best[..., 0] = 0
    for step, scores in enumerate(emission):
        reached[step] = best = _best_step(best) + scores
    # The best score that the next few tokens can add from there.
    ahead = np.zeros_like(emission)
    for _ in range(LOOKAHEAD):
        ahead[:-1] = _best_step((emission + ahead)[1:, ..., ::-1])[..., ::-1]
    return np.moveaxis(np.maximum.accumulate((reached + ahead).argmax(-1)), 0, -1)


def _best_step(scores: Array) -> Array:
    """For each position, the best score from which one step reaches it."""
    best = scores.copy()
    for step in range(1, _LONGEST_STEP + 1):
        np.maximum(best[..., step:], scores[..., :-step] - _SKIP_COST * (step - 1), out=best[..., step:])
    return best


def monotonicity(attention: Array) -> Array:
    """From 0 to 1, how well each head's [..., audio tokens, text tokens] follows the whole text in order.

    It is the weight on the aligned path, as a mean over the audio tokens or over the text tokens, whichever
    is less. So a head gains next to nothing by resting on one token, as many do.
    """
    path = align(attention)[..., None]
    on_path = attention * (path == np.arange(attention.shape[-1]))
    return np.minimum(on_path.sum(-1).mean(-1), on_path.max(-2).mean(-1))
