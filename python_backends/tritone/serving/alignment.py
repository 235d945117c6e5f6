"""From attention weights to the text token that each audio token speaks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tritone.core.tensors import Array

LOOKAHEAD = 3  # an audio token's place is settled by this many later ones, so a stream finds the same
_LONGEST_STEP = 4  # text tokens that one audio token can pass
_SKIP_COST = 0.5  # in nats, for each text token that a step leaves out
_STEP_COSTS = _SKIP_COST * np.arange(_LONGEST_STEP - 1, -2, -1, dtype=np.float32).clip(0)  # the longest first
_FLOOR = 0.02  # added to every weight, so that one stray glance cannot drag the path along


def align(attention: Array) -> Array:
    """From [..., audio tokens, text tokens] to positions [..., audio tokens], which never go back.

    It is Viterbi decoding with a fixed lag: each position is on the best monotonic path through the audio
    up to `LOOKAHEAD` tokens later. Pad with zeros, which favour no position.
    """
    emission = np.log(np.moveaxis(attention, -2, 0) + np.float32(_FLOOR))
    # The best score of a path that ends at each place, having begun before the first text token.
    padded, origins = _with_origins((len(emission) + 1, *emission.shape[1:]))
    reached, costs = padded[..., _LONGEST_STEP:], _STEP_COSTS.reshape(-1, *[1] * (emission.ndim - 1))
    reached[0, ..., 0] = 0
    for step, scores in enumerate(emission):
        np.add(_best(origins[:, step], costs), scores, out=reached[step + 1])
    # The best score that the next few tokens can add from there, found with the text reversed.
    ahead, (padded, origins) = np.zeros_like(emission), _with_origins(emission[1:].shape)
    for _ in range(LOOKAHEAD):
        padded[..., _LONGEST_STEP:] = (emission + ahead)[1:, ..., ::-1]
        ahead[:-1] = _best(origins, costs[:, None])[..., ::-1]
    return np.moveaxis(np.maximum.accumulate((reached[1:] + ahead).argmax(-1)), 0, -1)


def _best(origins: Array, costs: Array) -> Array:
    return np.maximum.reduce(np.subtract(origins, costs, order="C"))  # in the view's order, it is far slower


def _with_origins(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Room for scores, after some padding, and a view [steps, *shape] of where each step comes from."""
    padded = np.full((*shape[:-1], _LONGEST_STEP + shape[-1]), -np.inf, np.float32)
    return padded, np.moveaxis(sliding_window_view(padded, shape[-1], -1), -2, 0)


def monotonicity(attention: Array) -> Array:
    """From 0 to 1, how well each head's [..., audio tokens, text tokens] follows the whole text in order.

    It is the weight on the aligned path, as a mean over the audio tokens or over the text tokens, whichever
    is less. So a head gains next to nothing by resting on one token, as many do.
    """
    path = align(attention)[..., None]
    on_path = attention * (path == np.arange(attention.shape[-1]))
    return np.minimum(on_path.sum(-1).mean(-1), on_path.max(-2).mean(-1))
