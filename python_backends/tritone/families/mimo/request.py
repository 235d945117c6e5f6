"""What a caller of an entry model asks for, checked before any work."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, NotFoundError, TooLargeError, quoted
from tritone.core.tensors import Tensors
from tritone.families.mimo import settings
from tritone.families.mimo.checkpoint.config import Config
from tritone.voices import MAX_REFERENCE_BYTES, MAX_REFERENCES

MAX_TURNS = 256
MAX_STYLE = 2000  # characters; it is repeated for each segment
_CHARACTERS_PER_TOKEN = 16  # no real text has this many, so a longer one is refused without tokenising it

_HISTORY = ("history_text", "history_audio")
# The task-specific inputs that each task takes.
_TASKS = {
    "speak": ("text", "instruction", "reference_audio", "think"),
    "transcribe": ("input_audio",),
    "ask": ("text", "input_audio", *_HISTORY, "think"),
    "converse": ("text", "input_audio", *_HISTORY, "instruction", "reference_audio"),
}


class Recording(NamedTuple):
    name: str  # for errors
    file: bytes


class Turn(NamedTuple):
    text: str
    audio: Recording | None


@dataclass(frozen=True)
class Request:
    task: str
    turns: list[Turn]  # the user's and the assistant's in turn; the last is the one to answer or to say
    instruction: str
    references: list[Recording]
    language: str  # en, zh or auto
    think: bool | None
    sampling: Tensors  # for the language model

    @property
    def speaks(self) -> bool:
        return self.task in ("speak", "converse")

    @property
    def characters(self) -> int:
        return len(self.instruction) + sum(len(turn.text) for turn in self.turns)


def read(inputs: Tensors, config: Config, longest: int) -> Request:
    """`longest` is the most characters to speak."""
    task = _task(inputs)
    _refuse_voice_and_speed(inputs)
    settings.check(inputs, config)
    files = (file for name in inputs if name.endswith("_audio") for file in inputs[name])
    if sum(map(len, files)) > MAX_REFERENCE_BYTES:
        raise TooLargeError(f"the request's recordings are over the limit of {MAX_REFERENCE_BYTES >> 20} MiB")
    audio = Recording("input_audio", bytes(inputs["input_audio"][0])) if "input_audio" in inputs else None
    last = Turn(tensors.string(inputs, "text", longest=longest), audio)
    if task != "speak" and not (last.audio or last.text.strip()):
        raise InvalidArgumentError(f"{task} needs input_audio{'' if task == 'transcribe' else ' or text'}")
    request = Request(
        task=task,
        turns=[*_history(inputs), last],
        instruction=tensors.string(inputs, "instruction", longest=MAX_STYLE if task == "speak" else None),
        references=_references(inputs),
        language=_language(inputs),
        think=tensors.flag(inputs, "think") if "think" in inputs else None,
        sampling=_sampling(inputs, task, last),
    )
    if task != "speak" and request.characters > _CHARACTERS_PER_TOKEN * config.positions:
        raise beyond_context(f"{request.characters:,} characters", config)
    return request


def beyond_context(size: str, config: Config) -> TooLargeError:
    return TooLargeError(
        f"the prompt has {size}; this model's limit for it and the reply together is "
        f"{config.positions:,} positions, each a token of text or {config.group_size} frames of audio"
    )


def _task(inputs: Tensors) -> str:
    task = tensors.string(inputs, "task") or "speak"
    if task not in _TASKS:
        raise InvalidArgumentError(f"task {quoted(task)} is unknown; use {', '.join(_TASKS)}")
    for name in inputs:
        takers = [each for each, names in _TASKS.items() if name in names]
        if takers and task not in takers and any(inputs[name]):
            raise InvalidArgumentError(
                f"the task {task} has no use for {name}; set task to {' or '.join(takers)}"
            )
    return task


def _refuse_voice_and_speed(inputs: Tensors) -> None:
    if name := tensors.string(inputs, "voice"):
        raise NotFoundError(
            f"voice {quoted(name)} is not one of MiMo-Audio's, which has no named voices; "
            "send a recording as reference_audio, or describe a voice in instruction"
        )
    if "speed" in inputs and inputs["speed"][0] != 1:
        raise InvalidArgumentError("speed must be 1 with MiMo-Audio; ask for another pace in instruction")


def _language(inputs: Tensors) -> str:
    language = tensors.string(inputs, "language") or "auto"
    code = language.lower().replace("_", "-").partition("-")[0]
    if code not in ("en", "zh", "auto"):
        raise InvalidArgumentError(
            f"language {quoted(language)} is not supported by MiMo-Audio; use en, zh or auto"
        )
    return code


def _references(inputs: Tensors) -> list[Recording]:
    files = inputs.get("reference_audio", ())
    if len(files) > MAX_REFERENCES:
        raise TooLargeError(f"reference_audio has {len(files):,} files; the limit is {MAX_REFERENCES}")
    return [Recording(f"reference_audio[{number}]", bytes(file)) for number, file in enumerate(files)]


def _history(inputs: Tensors) -> list[Turn]:
    texts, files = (list(inputs.get(name, ())) for name in _HISTORY)
    if texts and files and len(texts) != len(files):
        raise InvalidArgumentError(f"history_text has {len(texts)} turns, but history_audio has {len(files)}")
    if (count := max(len(texts), len(files))) > MAX_TURNS:
        raise TooLargeError(f"the history has {count:,} turns; the limit is {MAX_TURNS}")
    if count % 2:
        raise InvalidArgumentError("the history must hold the user's turns and the assistant's in pairs")
    turns = []
    for number, (text, file) in enumerate(zip_longest(texts, files, fillvalue=b"")):
        if not (text or file or number % 2):
            raise InvalidArgumentError(f"turn {number} of the history, a user's, has neither text nor audio")
        name, audio = f"history_text[{number}]", Recording(f"history_audio[{number}]", bytes(file))
        turns.append(Turn(tensors.string({name: np.array([text], object)}, name), audio if file else None))
    return turns


def _sampling(inputs: Tensors, task: str, last: Turn) -> Tensors:
    """The reference's defaults for the task, then the caller's. Greedy text asks for greedy audio too."""
    temperature = {"speak": 0.6, "converse": 0.6, "transcribe": 0.0}.get(task)
    if temperature is None:  # a question about audio, a spoken question or a typed one
        temperature = 0.3 if last.audio and last.text else 0.6 if last.audio else 0.4
    greedy = tensors.real(inputs, "temperature", temperature, 0, 10) == 0
    reals = {"temperature": temperature, "top_p": 1.0 if task in ("speak", "transcribe") else 0.95}
    reals |= {"audio_temperature": 0.0 if greedy else 0.9, "audio_top_p": 0.95}
    defaults = {name: np.array([value], np.float32) for name, value in reals.items()}
    defaults |= {name: np.zeros(1, np.int32) for name in ("top_k", "audio_top_k")}
    return defaults | tensors.pick(inputs, settings.INPUTS)
