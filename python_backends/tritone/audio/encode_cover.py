"""A cover picture, in the forms that audio files can hold."""

import base64
import struct
from typing import Any, NamedTuple, cast

_DECODERS = {b"\xff\xd8\xff": "mjpeg", b"\x89PNG": "png", b"GIF8": "gif", b"RIFF": "webp"}
_MEDIA_TYPES = {"mjpeg": b"image/jpeg", "png": b"image/png"}
_MOST_BYTES = 15 << 20  # a FLAC block holds 16 MiB
_MOST_PIXELS = 8000 * 8000
_FRONT_COVER = 3


class Picture(NamedTuple):
    data: bytes
    codec: str
    width: int
    height: int

    def vorbis_comment(self) -> str:
        """Ogg has no picture stream: it holds a FLAC picture block in a tag."""
        kind = _MEDIA_TYPES[self.codec]
        sizes = struct.pack(">6I", 0, self.width, self.height, 24, 0, len(self.data))
        return base64.b64encode(
            struct.pack(">2I", _FRONT_COVER, len(kind)) + kind + sizes + self.data
        ).decode()


def picture(data: bytes) -> Picture:
    """JPEG and PNG stay as they are, and GIF and WebP become PNG. `ValueError` says why others cannot."""
    import av

    if not (codec := next((name for start, name in _DECODERS.items() if data.startswith(start)), None)):
        raise ValueError("it is not a JPEG, PNG, GIF or WebP picture")
    try:
        decoder = cast(Any, av.CodecContext.create(codec, "r"))
        decoder.options = {"max_pixels": str(_MOST_PIXELS)}
        frame = [*decoder.decode(av.Packet(data)), *decoder.decode(None)][0]
        if codec not in _MEDIA_TYPES:
            encoder = cast(Any, av.CodecContext.create(codec := "png", "w"))
            encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "rgb24"
            data = b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))
    except (av.FFmpegError, IndexError):
        raise ValueError(f"it is damaged, or has over {_MOST_PIXELS:,} pixels") from None
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is over the limit of {_MOST_BYTES >> 20} MiB")
    return Picture(data, codec, frame.width, frame.height)
