"""How much of an audio stream a player could decode so far, read from its framing alone.

Only whole frames count, and not the silence that an encoder puts first.
"""

import struct
from collections.abc import Callable

from tritone_client.errors import TritoneError


class Counter:
    rate = 24000  # the gateway's default, for a format that has no header

    def __init__(self) -> None:
        self._pending, self._samples = b"", 0

    def feed(self, data: bytes) -> float:
        """The seconds of audio that these bytes complete."""
        data, at, before = self._pending + data, 0, max(self._samples, 0)
        while at < len(data) and (end := self._frame(data, at)):
            at = end
        self._pending = data[at:]
        return (max(self._samples, 0) - before) / self.rate

    def _frame(self, data: bytes, at: int) -> int:
        """Count the frame or header at `at` and return its end, or return 0 if it is not whole."""
        raise NotImplementedError


class Pcm(Counter):
    latest = memoryview(b"")  # the samples that the last `feed` completed

    def feed(self, data: bytes) -> float:
        self.latest = memoryview(b"")
        return super().feed(data)

    def _frame(self, data: bytes, at: int) -> int:
        if not (count := (len(data) - at) // 2):
            return 0
        self._samples += count
        self.latest = memoryview(data)[at : at + 2 * count]
        return at + 2 * count


class Wav(Pcm):
    _header = 44

    def _frame(self, data: bytes, at: int) -> int:
        if not self._header:
            return super()._frame(data, at)
        if len(data) < self._header:
            return 0
        _expect(data.startswith(b"RIFF"), "WAV")
        self.rate = int.from_bytes(data[24:28], "little")
        end, self._header = self._header, 0
        return end


class Mulaw(Counter):
    rate = 8000

    def _frame(self, data: bytes, at: int) -> int:
        self._samples += len(data) - at
        return len(data)


class Mp3(Counter):
    _KILOBITS = (  # MPEG-2 and 2.5, then MPEG-1
        (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
        (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    )

    def __init__(self) -> None:
        super().__init__()
        self._samples, self._first = -1105, True  # LAME's delay and the decoder's

    def _frame(self, data: bytes, at: int) -> int:
        if len(data) - at < 10:
            return 0
        if data[at] != 0xFF:
            _expect(data.startswith(b"ID3", at), "MP3")
            size = sum(byte << 7 * place for place, byte in enumerate(reversed(data[at + 6 : at + 10])))
            return _if_whole(data, at + 10 + size)
        version, settings = data[at + 1] >> 3 & 3, data[at + 2]
        _expect(data[at + 1] & 0xE6 == 0xE2 and 0 < settings >> 4 < 15 and settings & 12 != 12, "MP3")
        mpeg1 = version == 3
        self.rate = (44100, 48000, 32000)[settings >> 2 & 3] >> (2, 2, 1, 0)[version]
        samples = 576 << mpeg1
        size = samples * 125 * self._KILOBITS[mpeg1][settings >> 4] // self.rate + (settings >> 1 & 1)
        if end := _if_whole(data, at + size):
            tag = at + (21 if mpeg1 else 13)  # after a mono frame's side information
            if not (self._first and data[tag : tag + 4] in (b"Info", b"Xing")):
                self._samples += samples
            self._first = False
        return end


class Adts(Counter):
    _RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)

    def __init__(self) -> None:
        super().__init__()
        self._samples = -1024

    def _frame(self, data: bytes, at: int) -> int:
        if len(data) - at < 7:
            return 0
        size, rate = int.from_bytes(data[at + 3 : at + 6]) >> 5 & 0x1FFF, data[at + 2] >> 2 & 15
        _expect(data[at] == 0xFF and data[at + 1] & 0xF6 == 0xF0 and size >= 7 and rate < 12, "AAC")
        self.rate = self._RATES[rate]
        if end := _if_whole(data, at + size):
            self._samples += 1024
        return end


class OggOpus(Counter):
    rate, _pre_skip = 48000, 0

    def _frame(self, data: bytes, at: int) -> int:
        """A page, since a player checks its checksum before it decodes any of it."""
        if len(data) - at < 27:
            return 0
        magic, granule, lengths = struct.unpack_from("<4s2xq12xB", data, at)
        _expect(magic == b"OggS", "Ogg")
        body = at + 27 + lengths
        if end := _if_whole(data, body + sum(data[at + 27 : body])):
            if data.startswith(b"OpusHead", body):
                self._pre_skip = int.from_bytes(data[body + 10 : body + 12], "little")
            elif granule > 0:
                self._samples = granule - self._pre_skip
        return end


class Flac(Counter):
    _SYNC = b"\xff\xf8"
    _in_header = True

    def _frame(self, data: bytes, at: int) -> int:
        """A frame does not give its length. It ends where its checksum is right."""
        if self._in_header:
            return self._header(data)
        if len(data) - at < 10:
            return 0
        _expect(data.startswith(self._SYNC, at), "FLAC")
        end = at
        while end < len(data):
            found = data.find(self._SYNC, end + 1)
            end = found if found > 0 else len(data) - data.endswith(b"\xff")
            if _crc16_is_zero(data[at:end]):
                break
            if found < 0:
                if not _crc16_is_zero(data[at:]):
                    return 0
                end = len(data)
        self._samples += self._block_size(data, at)
        return end

    def _header(self, data: bytes) -> int:
        _expect(b"fLaC".startswith(data[:4]), "FLAC")
        end, last = 4, False
        while not last:
            if len(data) < end + 4:
                return 0
            last, end = data[end] > 127, end + 4 + int.from_bytes(data[end + 1 : end + 4])
        if len(data) < end:
            return 0
        self.rate, self._in_header = int.from_bytes(data[18:21]) >> 4, False
        return end

    @staticmethod
    def _block_size(data: bytes, at: int) -> int:
        code = data[at + 2] >> 4
        if code in (6, 7):  # it follows the frame's number, which is coded as in UTF-8
            at += 4 + max(1, 8 - (data[at + 4] ^ 0xFF).bit_length())
            return int.from_bytes(data[at : at + code - 5]) + 1
        return 192 if code == 1 else 144 << code if code < 6 else 1 << code


COUNTERS: dict[str, Callable[[], Counter]] = {
    "pcm": Pcm,
    "wav": Wav,
    "mulaw": Mulaw,
    "mp3": Mp3,
    "aac": Adts,
    "opus": OggOpus,
    "flac": Flac,
}


def _if_whole(data: bytes, end: int) -> int:
    return end if end <= len(data) else 0


def _expect(holds: bool, name: str) -> None:
    if not holds:
        raise TritoneError(f"the response is not {name}")


def _crc16_is_zero(frame: bytes) -> bool:
    """The polynomial is (x + 1)(x^15 + x + 1). Each fold uses x^15k = x^k + 1, for k a power of two."""
    bits = int.from_bytes(frame)
    if bits.bit_count() % 2:
        return False
    while (length := bits.bit_length()) > 15:
        step = 1 << ((length - 1) // 15).bit_length() - 1
        high = bits >> 15 * step
        bits ^= high << 15 * step ^ high << step ^ high
    return not bits
