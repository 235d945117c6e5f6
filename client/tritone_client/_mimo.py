"""MiMo-Audio's two entry models, and a conversation as their inputs."""

from collections.abc import Sequence
from typing import Any

from tritone_client.errors import InvalidArgument
from tritone_client.types import Reply, Turn

WHOLE, STREAM = "mimo", "mimo_stream"


def is_entry(model: str | None) -> bool:
    """With or without the prefix of an export."""
    return model is not None and model.endswith((WHOLE, STREAM))


def whole(model: str) -> str:
    """Either name means MiMo, and the kind of call picks the model. Other names stay as they are."""
    return model.removesuffix("_stream") if is_entry(model) else model


def streaming(model: str) -> str:
    return f"{whole(model)}_stream" if is_entry(model) else model


def check_text(model: str | None, text: object) -> None:
    if is_entry(model) and not isinstance(text, str):
        raise InvalidArgument("MiMo takes a whole text, not pieces: join them, or use XTTS")


def conversation(task: str, turn: Turn, history: Sequence[Turn]) -> dict[str, Any]:
    if isinstance(history, str | bytes):
        raise TypeError("history is a list of turns")
    text, recording = _sides(turn)
    values = {"task": task, "text": text, "input_audio": recording}
    if past := [_sides(each) for each in history]:
        values["history_text"] = [text or "" for text, _ in past]
        values["history_audio"] = [recording or b"" for _, recording in past]
    return values


def _sides(turn: Turn) -> tuple[str | None, Any]:
    if isinstance(turn, Reply):
        return turn.text, turn.audio.wav() if len(turn.audio.samples) else None
    if isinstance(turn, tuple):
        return turn
    return (turn, None) if isinstance(turn, str) else (None, turn)
