"""Small requests and documents that are made to cost as much as they can."""

import io
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import soundfile


class Costly(NamedTuple):
    route: str  # a model, "gateway" for a body of JSON, or "unread" for a stream that no one reads
    make: Callable[[], Any]  # the client's arguments, or the body
    leaves_after: float | None = None  # seconds
    callers: int = 1


def _breaks(count: int) -> dict[str, Any]:
    return {"text": 'a<break time="30s"/>' * count}


def _paragraphs(count: int) -> dict[str, Any]:
    return {"text": "a\n\n" * count}


def _silent_files(rate: int, channels: int) -> list[bytes]:
    """32 files of 120 s, with just enough sound to be accepted."""
    second = np.zeros((rate, channels), np.int16)
    with soundfile.SoundFile(data := io.BytesIO(), "w", rate, channels, format="FLAC") as file:
        file.write(np.tile(np.array([[3000], [-3000]], np.int16), (rate // 4, channels)))
        for _ in range(120):
            file.write(second)
    return [data.getvalue()] * 32


def _cloning(rate: int, channels: int) -> dict[str, Any]:
    return {"text": "Hello.", "voice": _silent_files(rate, channels), "max_ref_len": 120, "gpt_cond_len": 120}


def _nested(megabytes: float) -> bytes:
    return b'{"input": "Hello.", "ignored": [%b[]]}' % (b"[[]]," * int(megabytes * 2**20 / 5))


_PROSE = "The river ran past the old stone mill, and the lanterns swung in the orchard. "

REQUESTS = {
    "breaks": Costly("xtts", lambda: _breaks(150)),
    "breaks-streamed": Costly("xtts_stream", lambda: _breaks(150)),
    "breaks-at-the-limit": Costly("xtts", lambda: _breaks(20)),
    "dots": Costly(
        "xtts", lambda: {"text": "a" + "." * 199_000, "pronunciations": f"{'.' * 99}x = dots"}, 1, callers=2
    ),
    "expansion": Costly(
        "xtts", lambda: {"text": "a " * 350, "pronunciations": f"a = {'777777777 ' * 20}"}, 1, 4
    ),
    "silent-files": Costly("xtts", lambda: _cloning(8000, 1)),
    "silent-files-384-kHz": Costly("xtts", lambda: _cloning(384_000, 8), 5),
    "nested-json": Costly("gateway", lambda: _nested(31)),
    "nested-json-at-the-limit": Costly("gateway", lambda: _nested(0.3)),
    "paragraphs": Costly("xtts_ensemble", lambda: _paragraphs(30_000), 1),
    "min-tokens": Costly("xtts", lambda: _paragraphs(500) | {"min_tokens": 600, "speed": 0.25}),
    "unread-stream": Costly("unread", lambda: {"text": _PROSE * 12_000}, 20),
    "mimo-breaks": Costly("mimo", lambda: _breaks(150)),
    "mimo-paragraphs": Costly("mimo", lambda: _paragraphs(30_000), 1),
    "mimo-silent-files": Costly("mimo", lambda: {"text": "Hello.", "voice": _silent_files(384_000, 8)}, 5),
    # Last, since an ensemble's step goes on after its caller has left.
    "paragraphs-at-the-limit": Costly("xtts_ensemble", lambda: _paragraphs(1000), 1),
}


def _epub(body: str) -> bytes:
    item = '<item id="p" href="p.xhtml" media-type="application/xhtml+xml"/>'
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": f'<package><manifest>{item}</manifest><spine><itemref idref="p"/></spine></package>',
        "p.xhtml": f"<html><body>{body}</body></html>",
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def _links(count: int) -> bytes:
    return b"<p>Hello.</p>" + b'<a href="#x">1' * count


ORDINARY_DOCUMENT = _epub("<p>Hello.</p>")
DOCUMENTS: dict[str, Callable[[], bytes]] = {
    "empty-paragraphs.epub": lambda: _epub("<p>Hello.</p>" + "<p/>" * 550_000),
    "unclosed-links.html": lambda: _links(20_000),
    "unclosed-links-fourfold.html": lambda: _links(80_000),
}
