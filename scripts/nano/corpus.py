"""Speech for random phrases, made by the teachers on the host's cores while the GPU trains."""

import multiprocessing
import os
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import teacher
from phrases import Lexicon, Phrase

from tritone.core.tensors import Array

LENGTHS = [(4, 48), (49, 112), (113, 250)]  # in characters; each has a batch shape of its own
BUCKET_WEIGHTS = [3, 4, 2]
_LEVEL = 0.08  # root mean square
_MOST = 30_000


class Recording(NamedTuple):
    phrase: Phrase
    voice: int
    bucket: int  # its place in LENGTHS
    samples: Array


class Corpus:
    def __init__(self, folder: Path, processes: int) -> None:
        self.recordings: list[Recording] = []  # grows until `stop`
        self._pool = multiprocessing.get_context("spawn").Pool(processes, _begin, (folder,))
        for seed in range(_MOST):
            self._pool.apply_async(_record, (seed,), callback=self.recordings.append, error_callback=print)

    def stop(self) -> None:
        self._pool.terminate()


_lexicon: Lexicon
_teachers: list[teacher.Teacher]


def _begin(folder: Path) -> None:
    global _lexicon, _teachers
    os.nice(10)
    _lexicon = Lexicon(folder / "lexicon.json")
    _teachers = [teacher.Teacher(teacher.path_of(folder, voice)) for voice in teacher.VOICES]


def _record(seed: int) -> Recording:
    rng, voice = random.Random(f"corpus {seed}"), seed % len(_teachers)
    [bucket] = rng.choices(range(len(LENGTHS)), [5, 4, 1])
    phrase = _lexicon.phrase(rng, *LENGTHS[bucket])
    samples = _teachers[voice].speak(*_lexicon.plan(phrase))
    return Recording(
        phrase, voice, bucket, (samples * (_LEVEL / samples.std())).clip(-1, 1).astype(np.float16)
    )
