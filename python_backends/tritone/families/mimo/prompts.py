"""The language model's prompts. The fixed strings, and where they are cut, are as it was trained on."""

from collections.abc import Sequence
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.families.mimo.request import Request, beyond_context
from tritone.families.mimo.segments import CHINESE

_SAY = {"en": "Please convert this text to speech", "zh": "请将这段文字转换为语音"}
_TRANSCRIBE = {"en": "Please transcribe this audio file", "zh": "请将这段语音转换为文字"}
_FOLLOW_STYLE = "你需要根据指定的风格指令和文本内容来生成语音。"
_FOLLOW_VOICE = "你需要根据指定的风格指令和文本内容来生成和语音prompt具有相同音色的语音。你的音色应该是："
_SYSTEM, _USER, _ASSISTANT = (f"<|im_start|>{role}\n" for role in ("system", "user", "assistant"))
_END, _SPEECH = "<|im_end|>\n", "<|sostm|>"
_THINK, _NO_THINK = "<think>\n", "<think>\n\n</think>\n"
_INTERLEAVE = 5  # a spoken reply has this many text tokens, then this many groups, and so on

# Length limits for a reply that does not stop. A spoken reply repeats its text, and English takes
# about 2 groups for each token; speech has under 1 token for each group.
_BASE_LIMIT, _PER_TEXT_TOKEN, _PER_AUDIO_GROUP, _THINKING_LIMIT = 32, 6, 3, 512

_Parts = list[str | Array]  # a `str` is our own markup; a user's text comes as rows


class Prompt(NamedTuple):
    rows: Array  # one for each position: the text id, and then a group's codes or -1
    longest: int  # the most positions that a normal reply takes


class Prompts:
    """Audio is given as codes, [frames, channels]."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config, self._tokenizer = checkpoint.config, checkpoint.tokenizer
        self._columns = 1 + self._config.group_size * self._config.channels
        self._fixed = cache(lambda markup: self._rows(self._tokenizer.template(markup)))

    def speech(self, request: Request, text: str, voice: Array | None) -> Prompt:
        language = request.language
        if language == "auto":
            language = "zh" if CHINESE.search(text) else "en"
        text = text.capitalize() if text.isupper() or text.islower() else text
        style = f"({request.instruction})" if request.instruction else ""
        asked = self._text(f"user\n{_SAY[language]}: {text}{style}")
        turn: _Parts = ["<|im_start|>", asked, _END]
        longest = _BASE_LIMIT + _PER_TEXT_TOKEN * len(self._tokenizer.encode(text))
        if voice is None and not style and not request.think:
            return self._prompt([*turn, _ASSISTANT + _SPEECH], longest)
        system: _Parts = [_FOLLOW_STYLE] if voice is None else [_FOLLOW_VOICE, self._input_audio(voice)]
        parts: _Parts = [_SYSTEM, *system, _END, *turn]
        if request.think is False:
            return self._prompt([*parts, _ASSISTANT + _NO_THINK + _SPEECH], longest)
        return self._prompt([*parts, _ASSISTANT + _THINK], longest + _THINKING_LIMIT)

    def answer(self, request: Request, audio: Sequence[Array | None], voice: Array | None) -> Prompt:
        """`audio` has the codes of each turn."""
        parts: _Parts = []
        if voice is not None:
            parts += [_SYSTEM, "Your voice should be:", self._input_audio(voice), _END]
        for number, (turn, codes) in enumerate(zip(request.turns, audio, strict=True)):
            text = self._text(turn.text)
            if number % 2:
                parts += [_ASSISTANT, text if codes is None else self._interleaved(text, codes), _END]
                continue
            parts.append(_USER)
            if request.instruction and not number:
                parts += [self._text(request.instruction), "\n\n"]
            if codes is not None:
                parts.append(self._input_audio(codes))
            question = _TRANSCRIBE.get(request.language, _TRANSCRIBE["en"])
            parts += [question if request.task == "transcribe" else text, _END]
        if request.speaks:
            parts.append(_ASSISTANT + _SPEECH)
        else:
            parts += [_ASSISTANT, _THINK if request.think else _NO_THINK]
        longest = self._config.positions
        if request.task == "transcribe" and audio[0] is not None:
            longest = _BASE_LIMIT + _PER_AUDIO_GROUP * len(audio[0]) // self._config.group_size
        return self._prompt(parts, longest)

    def stop_tokens(self, request: Request) -> Array:
        names = ["<|im_end|>"] + ["<|eostm|>"] * request.speaks
        return np.array(sorted({self._tokenizer.eos, *map(self._tokenizer.special, names)}), np.int32)

    def _prompt(self, parts: _Parts, longest: int) -> Prompt:
        rows = np.concatenate([self._fixed(part) if isinstance(part, str) else part for part in parts])
        if len(rows) >= self._config.positions:
            raise beyond_context(f"{len(rows):,} positions", self._config)
        return Prompt(rows, longest)

    def _input_audio(self, codes: Array) -> Array:
        return np.concatenate([self._fixed("<|sosp|>"), self._groups(codes), self._fixed("<|eosp|>")])

    def _interleaved(self, text: Array, codes: Array) -> Array:
        texts, groups = (
            np.split(rows, range(_INTERLEAVE, len(rows), _INTERLEAVE)) for rows in (text, self._groups(codes))
        )
        texts[-1] = np.concatenate([texts[-1], self._fixed("<|eot|>")])
        runs = [run for pair in zip_longest(texts, groups) for run in pair if run is not None]
        return np.concatenate([self._fixed(_SPEECH), *runs, self._fixed("<|eostm|>")])

    def _groups(self, codes: Array) -> Array:
        whole = np.pad(codes, ((0, -len(codes) % self._config.group_size), (0, 0)), "edge")
        rows = self._rows([self._tokenizer.empty] * (len(whole) // self._config.group_size))
        rows[:, 1:] = whole.reshape(len(rows), -1)
        return rows

    def _text(self, text: str) -> Array:
        return self._rows(self._tokenizer.encode(text))

    def _rows(self, ids: list[int]) -> Array:
        rows = np.full((len(ids), self._columns), -1, np.int32)
        rows[:, 0] = ids
        return rows
