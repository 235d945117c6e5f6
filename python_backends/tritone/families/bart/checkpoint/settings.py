"""Generation settings under the names of `transformers`: a checkpoint's, and a request's overrides."""

from typing import Any

import numpy as np

from tritone.core import tensors
from tritone.core.errors import CheckpointError, InvalidArgumentError
from tritone.core.tensors import Tensors
from tritone.engine.types import BEAM_WIDTHS, Search, Stopping
from tritone.families.bart.checkpoint.config import Config

INPUTS = (
    *("num_beams", "max_length", "min_length", "max_new_tokens", "min_new_tokens", "no_repeat_ngram_size"),
    *("forced_bos_token_id", "forced_eos_token_id", "length_penalty", "repetition_penalty", "early_stopping"),
)
# Settings that would change the output and are not followed, each with the value that does nothing.
_NOT_FOLLOWED = {
    **dict.fromkeys(["do_sample", "renormalize_logits", "encoder_no_repeat_ngram_size"], 0),
    **dict.fromkeys(["num_beam_groups", "encoder_repetition_penalty", "guidance_scale"], 1),
    **dict.fromkeys(["bad_words_ids", "force_words_ids", "suppress_tokens", "begin_suppress_tokens"]),
    **dict.fromkeys(["sequence_bias", "exponential_decay_length_penalty", "penalty_alpha"]),
}
_DEFAULT_NEW_TOKENS = 20


def of_checkpoint(raw: dict[str, Any], config: Config) -> Search:
    stop, never = _token(raw, "eos_token_id", 2), raw.get("early_stopping") == "never"
    plain = Search(
        start=_token(raw, "decoder_start_token_id", _token(raw, "bos_token_id", 0)),
        stop=stop,
        max_length=min(1 + _DEFAULT_NEW_TOKENS, config.positions),
        stopping=Stopping.NEVER if never else Stopping.HEURISTIC,
    )
    given = {name: np.ravel(raw[name]) for name in INPUTS if raw.get(name) is not None}
    if never:
        del given["early_stopping"]
    try:
        if "max_length" in given:
            given["max_length"] = np.minimum(given["max_length"], config.positions)
        if max(plain.start, stop) >= config.vocab:
            raise ValueError("the start or end token is not in the vocabulary")
        return override(plain, given, config)
    except (InvalidArgumentError, TypeError, ValueError) as error:
        raise CheckpointError(f"the checkpoint's generation settings cannot be used: {error}") from None


def not_followed(raw: dict[str, Any]) -> list[str]:
    return [name for name, neutral in _NOT_FOLLOWED.items() if raw.get(name) not in (None, [], neutral)]


def override(base: Search, inputs: Tensors, config: Config) -> Search:
    def length(bound: str, default: int, low: int) -> int:
        if (new := f"{bound}_new_tokens") in inputs:
            return 1 + tensors.integer(inputs, new, 0, max(low - 1, 0), config.positions - 1)
        return tensors.integer(inputs, f"{bound}_length", default, low, config.positions)

    stopping = base.stopping
    if "early_stopping" in inputs:
        stopping = Stopping.EARLY if tensors.flag(inputs, "early_stopping") else Stopping.HEURISTIC
    return Search(
        start=base.start,
        stop=base.stop,
        max_length=length("max", base.max_length, 2),
        min_length=length("min", base.min_length, 0),
        beams=tensors.integer(inputs, "num_beams", base.beams, 1, BEAM_WIDTHS[-1]),
        no_repeat=tensors.integer(inputs, "no_repeat_ngram_size", base.no_repeat, 0, config.positions),
        forced_first=tensors.integer(inputs, "forced_bos_token_id", base.forced_first, -1, config.vocab - 1),
        forced_last=tensors.integer(inputs, "forced_eos_token_id", base.forced_last, -1, config.vocab - 1),
        length_penalty=tensors.real(inputs, "length_penalty", base.length_penalty, -10, 10),
        repetition_penalty=tensors.real(inputs, "repetition_penalty", base.repetition_penalty, 0.1, 100),
        stopping=stopping,
    )


def _token(raw: dict[str, Any], name: str, default: int) -> int:
    match raw.get(name):
        case None:
            return default
        case int(token) | [int(token)] if token >= 0:
            return token
        case other:
            raise CheckpointError(f"the checkpoint's {name} must be one token id, not {other!r}")
