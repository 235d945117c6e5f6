"""An audio file to the encoder's input: its log-mel rows, a minute at a time, in float32 on the CPU."""

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor
from torchaudio.transforms import MelSpectrogram

from tritone.audio.blocks import overlapping, reflected
from tritone.audio.budget import Budget
from tritone.audio.decode import decode_blocks
from tritone.audio.resample import resample_blocks
from tritone.core.errors import InvalidArgumentError
from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint.codec_config import Config

PIECE_ROWS = 6000  # the encoder sees no further than one piece
_FLOOR = 1e-7


class Mel:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.rows_per_second = config.sampling_rate / config.hop_length
        self._spectrogram = MelSpectrogram(
            sample_rate=config.sampling_rate,
            n_fft=config.nfft,
            win_length=config.window_size,
            hop_length=config.hop_length,
            f_min=config.fmin,
            f_max=config.fmax,
            n_mels=config.n_mels,
            power=1.0,
            center=False,  # the recording's ends are mirrored, not each piece's
        )

    def pieces(
        self, file: bytes, name: str, seconds: int | None = None, budget: Budget | None = None
    ) -> Iterator[Tensor]:
        """The [rows, mels] of a file, or of its first `seconds`, cut up. Errors call it `name`.

        The file is decoded lazily.
        """
        nfft, hop = self._config.nfft, self._config.hop_length
        blocks = reflected(self._samples(file, name, seconds, budget), nfft // 2)
        for window, _ in overlapping(blocks, PIECE_ROWS * hop, nfft - hop):
            if len(window) >= nfft:
                rows = self._spectrogram(torch.from_numpy(window)).clamp_(min=_FLOOR).log_().T
                if not rows.sum().isfinite():
                    raise InvalidArgumentError(f"{name} is far too loud; its samples should be within +-1")
                yield rows

    def _samples(self, file: bytes, name: str, seconds: int | None, budget: Budget | None) -> Iterator[Array]:
        decoded = decode_blocks(file, name, seconds, budget)
        first, rate = next(decoded)
        blocks = itertools.chain([first], (block for block, _ in decoded))
        count, least, new_rate = 0, self._config.nfft // 2, self._config.sampling_rate
        for block in resample_blocks(blocks, rate, new_rate):
            count += len(block)
            yield block
        if count <= least:
            raise InvalidArgumentError(
                f"{name} lasts {1000 * count / new_rate:.3g} ms; "
                f"it must be longer than {1000 * least / new_rate:.3g} ms"
            )
