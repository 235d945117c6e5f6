"""The talker's prompts. Each position is the sum of a text token's vector and a frame's."""

from typing import NamedTuple

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, TooLargeError
from tritone.core.tensors import Array, Tensors
from tritone.families.qwen3 import settings
from tritone.families.qwen3.checkpoint import Checkpoint

MAX_TEXT_TOKENS = 1024  # of a segment, of a transcript and of an instruction
MAX_REFERENCE_FRAMES = 750
# An instruction, a transcript and a text, the reference's frames, and the few positions around them.
MAX_POSITIONS = 3 * MAX_TEXT_TOKENS + MAX_REFERENCE_FRAMES + 32
CLONING = ("speaker_embedding", "reference_codes", "reference_text")
_MAX_CHARACTERS = 8 * MAX_TEXT_TOKENS  # so that a far longer text is refused before it is tokenised
_NO_CODE = -1


class Opening(NamedTuple):
    """What the prompts of a request's segments have in common."""

    rows: Array  # the instruction, the role, the language and the speaker
    vector: Array | None  # a cloned speaker's, which belongs in the last row but one
    transcript: list[int]
    frames: Array  # the start of speech, and then the reference's frames
    whole_text: bool  # whether all the text comes before the first frame, or one token with each


class Prompt(NamedTuple):
    rows: Array
    text: Array  # the tokens that go with the generated frames; the last one repeats
    span: range  # the text's positions, with the one before them and that of the text's end


class Prompts:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config, self._tokenizer = checkpoint.config, checkpoint.tokenizer
        self._role = self._tokenizer.template("<|im_start|>assistant\n")
        self._user, self._end = (self._tokenizer.special(f"<|im_{name}|>") for name in ("start", "end"))
        self._newline = self._tokenizer.encode("\n")

    def instruction(self, inputs: Tensors) -> list[int]:
        if not (text := tensors.string(inputs, "instruction", longest=_MAX_CHARACTERS)):
            return []
        if not self._config.takes_instruction:
            raise InvalidArgumentError(
                "this checkpoint takes no instruction; only the 1.7B CustomVoice and VoiceDesign ones do"
            )
        return [self._user, *self.tokens(f"user\n{text}", "instruction"), self._end, *self._newline]

    def texts(self, inputs: Tensors) -> list[Array]:
        """The tokens of each segment. `text` is one segment, which is read as it stands."""
        if ("text" in inputs) == ("text_tokens" in inputs):
            raise InvalidArgumentError("give either text or text_tokens")
        if "text_tokens" in inputs:
            vocab = self._config.text_vocab
            return tensors.token_sequences(inputs, "text_tokens", "text_lengths", MAX_TEXT_TOKENS, vocab)
        if not (text := tensors.string(inputs, "text", longest=_MAX_CHARACTERS).strip()):
            raise InvalidArgumentError("text is empty")
        return [np.array(self.tokens(text, "text"), np.int32)]

    def tokens(self, text: str, name: str) -> list[int]:
        if len(ids := self._tokenizer.encode(text)) > MAX_TEXT_TOKENS:
            raise TooLargeError(f"{name} has {len(ids):,} tokens; the limit is {MAX_TEXT_TOKENS:,}")
        return ids

    def opening(self, inputs: Tensors) -> Opening:
        config, text, codec = self._config, self._config.text_ids, self._config.codec_ids
        settings.refuse_cloning([name for name in CLONING if name in inputs], config)
        speaker, vector = settings.preset(tensors.string(inputs, "voice"), config), None
        language = settings.language_name(tensors.string(inputs, "language"), config)
        if language in ("chinese", settings.AUTO):
            language = config.dialects.get(speaker, language)
        if language == settings.AUTO:
            codes = [codec.nothink, codec.think_bos, codec.think_eos]
        else:
            codes = [codec.think, codec.think_bos, config.languages[language], codec.think_eos]
        if "speaker_embedding" in inputs:
            if speaker:
                raise InvalidArgumentError("give either voice or speaker_embedding, not both")
            vector = tensors.activations(inputs, "speaker_embedding", (config.talker.width,)).copy()
            codes.append(_NO_CODE)
        elif speaker:
            codes.append(config.speakers[speaker])
        alone = [*self.instruction(inputs), *self._role]
        tokens = [*alone, *[text.pad] * len(codes), text.bos]
        rows = _rows(tokens, self._frames([*[_NO_CODE] * len(alone), *codes, codec.pad]))
        transcript, reference = self._reference(inputs)
        frames = np.concatenate([self._frames([codec.bos]), reference])
        return Opening(rows, vector, transcript, frames, settings.whole_text(inputs, config))

    def prompt(self, opening: Opening, text: Array) -> Prompt:
        ids, frames = self._config.text_ids, opening.frames
        tokens = np.array([*opening.transcript, *text.tolist(), ids.eos, ids.pad], np.int32)
        if opening.whole_text:
            frames = np.concatenate([self._frames([self._config.codec_ids.pad] * (len(tokens) - 1)), frames])
        rows = _rows(tokens.take(np.arange(len(frames)), mode="clip"), frames)
        later, start = (
            tokens[min(len(frames), len(tokens) - 1) :],
            len(opening.rows) + len(opening.transcript),
        )
        return Prompt(np.concatenate([opening.rows, rows]), later, range(start - 1, start + len(text) + 1))

    def _reference(self, inputs: Tensors) -> tuple[list[int], Array]:
        config, text = self._config, tensors.string(inputs, "reference_text", longest=_MAX_CHARACTERS).strip()
        if bool(text) != ("reference_codes" in inputs):
            raise InvalidArgumentError("reference_text and reference_codes must come together")
        if not text:
            return [], self._frames([])
        codes = inputs["reference_codes"]
        if codes.shape[1] != config.codebooks or not 1 <= len(codes) <= MAX_REFERENCE_FRAMES:
            raise InvalidArgumentError(
                f"reference_codes has shape {list(codes.shape)}; "
                f"this model needs 1 to {MAX_REFERENCE_FRAMES} frames of {config.codebooks} codes"
            )
        if codes.min() < 0 or codes.max() >= config.codebook_size:
            raise InvalidArgumentError(
                f"reference_codes must hold codes from 0 to {config.codebook_size - 1}"
            )
        return self.tokens(text, "reference_text"), codes

    def _frames(self, first_codes: list[int]) -> Array:
        frames = np.full((len(first_codes), self._config.codebooks), _NO_CODE, np.int32)
        frames[:, 0] = first_codes
        return frames


def _rows(tokens: Array | list[int], frames: Array) -> Array:
    return np.concatenate([np.asarray(tokens, np.int32)[:, None], frames], 1)
