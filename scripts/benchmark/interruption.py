"""How long the engine goes on after `input.cancel` on the gateway's WebSocket.

The engine's counter says how many tokens a cancelled speech got. The same speech is then made with just that
many, and timed to its last audio. That includes vocoding and the way back, so each figure is an upper bound.
"""

import json
import statistics
import time
from typing import Any

from loads import VOICES
from processes import Server, warm_gateway
from websockets.sync.client import ClientConnection, connect

from tritone.cli.bench.workload import sentences

_WARMUPS, _TRIALS, _LONGEST = 4, 12, 600
_REPORTED_SECONDS = 0.3  # by then, the engine has updated its metrics


def measure(server: Server) -> dict[str, Any]:
    warm_gateway(server)
    url, times = f"{server.gateway.replace('http', 'ws', 1)}/v1/audio/speech/stream", []
    # A comma would start a second segment, with a count of tokens of its own.
    texts = [text for text in sentences() if "," not in text]
    with connect(url, proxy=None, max_queue=None) as websocket:
        for text in texts[-_WARMUPS:]:  # so that every instance has the voice
            _speak(websocket, text, _LONGEST // 4)
            _until(websocket, "session.done")
        for number, text in enumerate(texts[:_TRIALS]):
            before, began = _tokens(server), _speak(websocket, text, _LONGEST)
            _until(websocket, "audio.start")
            time.sleep(0.02 + 0.007 * number)  # so that it falls anywhere in an engine step
            cancelled_after = time.monotonic() - began
            _tell(websocket, "input.cancel")
            _until(websocket, "session.done")
            if (made := _tokens(server) - before) >= _LONGEST:
                raise RuntimeError("a speech that was cancelled ran to its end")
            began = _speak(websocket, text, made)
            _until(websocket, "session.done")
            times.append(1000 * (time.monotonic() - began - cancelled_after))
            if (again := _tokens(server) - before - made) != made:
                raise RuntimeError(f"{text!r} was cancelled at {made} tokens, but timed with {again}")
    return {"freed_p50_ms": statistics.median(times), "freed_ms": [round(each) for each in times]}


def _speak(websocket: ClientConnection, text: str, tokens: int) -> float:
    settings = {"voice": VOICES[0], "language": "en", "min_tokens": tokens, "max_tokens": tokens}
    _tell(websocket, "session.config", response_format="pcm", **settings)
    began = time.monotonic()
    _tell(websocket, "input.text", text=text)
    _tell(websocket, "input.done")
    return began


def _tell(websocket: ClientConnection, kind: str, **fields: Any) -> None:
    websocket.send(json.dumps({"type": kind, **fields}))


def _until(websocket: ClientConnection, kind: str) -> None:
    for message in websocket:
        if isinstance(message, str) and (found := json.loads(message)["type"]) in (kind, "error"):
            if found == "error":
                raise RuntimeError(message)
            return


def _tokens(server: Server) -> int:
    time.sleep(_REPORTED_SECONDS)
    return server.total(r"tritone_engine_tokens_total\S*")
