"""A random model never emits audio. These edits to its weights make it, and change no size or cost.

The first few dimensions of each stack are reserved: no layer writes to them, so whatever the embeddings put
there reaches the heads.
"""

from random_weights.initializer import Tensors
from random_weights.vocabulary import Vocabulary

RUN = 5  # the real model says this many text tokens, then as many groups, and so on

_EMPTY_BIAS, _STOP_BIAS = 17.0, -21.0
_MARGIN = 60.0


def mix_at_random(tensors: Tensors, vocabulary: Vocabulary) -> None:
    """Half text and half audio in no order, as the prompt decides, with a stop after some tens of positions.

    Dimension 0 is a constant, so the head's first column is a bias. Dimensions 1 and 2 vary with the last
    token or code, and shift the logits of audio and of a stop, so that no prompt gets stuck in one mode.
    """
    embed, codes = tensors["model.embed_tokens.weight"], tensors["speech_embeddings.0.weight"]
    signals = [(table, table[:, 1:3] / table.std()) for table in (embed, codes)]
    _reserve_dimensions(tensors, 3)
    for table, signal in signals:
        table[:, 0], table[:, 1:3] = 1, signal
    embed[vocabulary.fillers.stop :, 1:3] = 0
    tensors["speech_group_downcast.weight"][:3, :3].fill_diagonal_(1.5)

    head, special = tensors["lm_head.weight"], vocabulary.special
    head[vocabulary.fillers.stop :, 0] = -60
    head[special["eot"], 0] = 0
    head[special["empty"], 0], head[special["empty"], 1] = _EMPTY_BIAS, 20
    for stop in (special["im_end"], special["eostm"]):
        head[stop, 0], head[stop, 2] = _STOP_BIAS, 20


def interleave(tensors: Tensors, vocabulary: Vocabulary) -> None:
    """After any prompt: RUN text tokens and RUN groups in turn, without end, at any usual temperature.

    The reserved dimensions hold the step of that cycle, one-hot. A text token shows its step by which subset
    of the fillers it is from, and a group by its first code's remainder. Within those, sampling is free.
    """
    steps = 2 * RUN
    _reserve_dimensions(tensors, steps)
    embed, head = tensors["model.embed_tokens.weight"], tensors["lm_head.weight"]
    codes, code_head = tensors["speech_embeddings.0.weight"], tensors["local_transformer_lm_heads.0.weight"]
    # A mark is as large as the rest of its row, whatever the width.
    mark, inner_mark, local_mark = (tensor.shape[1] ** 0.5 for tensor in (embed, codes, code_head))

    fillers = vocabulary.fillers
    embed[: fillers.start, 0] = embed[fillers.stop :, 0] = mark
    for step in range(RUN):
        words = slice(fillers.start + step, fillers.stop, RUN)
        head[words, step] = _MARGIN / mark
        embed[words, step + 1] = mark
    for step in range(RUN, steps):
        head[vocabulary.special["empty"], step] = _MARGIN / mark
        tensors["hidden_states_downcast.weight"][step, step] = 2 * local_mark / mark
        code_head[step - RUN :: RUN, step] = _MARGIN / local_mark
        codes[step - RUN :: RUN, step] = 2 * inner_mark
        tensors["speech_group_downcast.weight"][(step + 1) % steps, step] = 1.5 * mark / inner_mark
    for name, tensor in tensors.items():
        if name.startswith("local_transformer_lm_heads."):
            tensor[-1] = 0  # the empty code, which a trained model never favours


def _reserve_dimensions(tensors: Tensors, count: int) -> None:
    for name, tensor in tensors.items():
        if name.endswith(("o_proj.weight", "down_proj.weight", "downcast.weight", "to_local.weight")):
            tensor[:count] = 0
        elif name.startswith(("model.embed_tokens.", "speech_embeddings.")) or "lm_head" in name:
            tensor[:, :count] = 0
