"""Random texts, each with its audio tokens and with the plan from which a teacher speaks it.

A token lasts 46 ms. It is either the onset of a sound, or a hold, which goes on with the sound before it.
A hold's id is the position in the text at which the current word ends, so the model writes down where it
is as it reads. That is what keeps so small a model from skipping or repeating words.
"""

import itertools
import json
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tritone.core.tensors import Array

FRAMES_PER_TOKEN = 4
HOLDS = 254  # the first hold's id; onsets come before it
# A word has one form for each thing that can follow it.
BEFORE_CONSONANT, BEFORE_VOWEL, BEFORE_PAUSE = range(3)

# As written: the pause that it is read as, and how common it is.
_JOINS = {" ": ("", 800), "-": ("", 12), ", ": (",", 75), ". ": (".", 35), "? ": ("?", 8), "! ": (".", 6)}
_JOINS |= dict.fromkeys(["; ", ": ", " - ", " (", ") ", "), ", "—", " — ", "... ", ", '", "', "], (",", 2))
_JOINS |= dict.fromkeys([").", "). ", ".' ", "?! ", "."], (".", 1)) | dict.fromkeys([" '", "' "], ("", 2))
_ENDS = {".": (".", 60), "?": ("?", 15), "!": (".", 8), "": (".", 12), ",": (",", 5)}
_ENDS |= dict.fromkeys(["...", ".'", ").", ".)", ")", ":", ";", "!!", "?!", "'", " -", "—"], (".", 1))
_OPENINGS = [""] * 60 + ["'", "(", "- ", "..."]
_PAUSE_TOKENS, _LAST_PAUSE_TOKENS = {",": 4, ".": 8, "?": 8}, 4
_RARE_WORD_WEIGHT, _RARE_WORD_POWER = 0.6, 0.4


class Sound(NamedTuple):
    symbols: str  # Piper's; the last sound of a word includes the space after it
    tokens: int
    frames: list[float]  # the natural length of each symbol, and of the blank that follows each


class Phrase(NamedTuple):
    text: str
    sounds: list[tuple[int, int, int]]  # each one's number, its length in tokens, and where its word ends

    def tokens(self) -> list[int]:
        tokens = []
        for number, length, end in self.sounds:
            tokens.append(number)
            tokens += [HOLDS + end] * (length - 1)
        return tokens


class Lexicon:
    def __init__(self, path: Path) -> None:
        stored = json.loads(path.read_bytes())
        self._ids: dict[str, int] = stored["ids"]
        self._sounds = [Sound(*sound) for sound in stored["sounds"]]
        self._pauses = {
            sound.symbols: number for number, sound in enumerate(self._sounds) if not sound.tokens
        }
        self._words = stored["words"]
        natural = np.array([frequency for _, frequency, _, _ in self._words])
        flat = natural**_RARE_WORD_POWER
        weights = (1 - _RARE_WORD_WEIGHT) * natural / natural.sum() + _RARE_WORD_WEIGHT * flat / flat.sum()
        self._totals = weights.cumsum().tolist()
        self._joins = [(join, pause) for join, (pause, count) in _JOINS.items() for _ in range(count)]
        self._ends = [(end, pause) for end, (pause, count) in _ENDS.items() for _ in range(count)]

    def phrase(self, rng: random.Random, shortest: int, longest: int) -> Phrase:
        """Its length in characters is at most `longest`, and not far below `shortest`."""
        text, wanted = rng.choice(_OPENINGS), rng.randint(shortest, longest) - 3
        [word], sounds = rng.choices(self._words, cum_weights=self._totals), []
        while True:
            [following] = rng.choices(self._words, cum_weights=self._totals)
            join, pause = rng.choice(self._joins)
            text += word[0]
            if last := len(text) + len(join) + len(following[0]) > wanted:
                join, pause = rng.choice(self._ends)
            form = word[3][BEFORE_PAUSE if pause else BEFORE_VOWEL if following[2] else BEFORE_CONSONANT]
            sounds += [(number, length, len(text)) for number, length in form]
            text += join
            if pause:
                length = _LAST_PAUSE_TOKENS if last else _PAUSE_TOKENS[pause]
                sounds.append((self._pauses[pause], length, len(text.rstrip())))
            if last:
                return Phrase(text, sounds)
            word = following

    def plan(self, phrase: Phrase) -> tuple[Array, Array]:
        """Piper's ids, and the frames that each is to last. One token of silence comes first."""
        symbols, frames = "^", [FRAMES_PER_TOKEN // 2] * 2
        for index, (number, length, _) in enumerate(phrase.sounds, 1):
            sound = self._sounds[number]
            if sound.symbols in _PAUSE_TOKENS:  # the mark takes the place of the word's space
                symbols = symbols[:-1] + sound.symbols + ("$" if index == len(phrase.sounds) else " ")
            else:
                symbols += sound.symbols
            frames += _apportion(length * FRAMES_PER_TOKEN, sound.frames)
        ids = itertools.chain.from_iterable((self._ids[symbol], self._ids["_"]) for symbol in symbols)
        frames[-2:] = [sum(frames[-2:])]  # no blank follows the end mark
        return np.array([*ids][:-1]), np.array(frames)


def _apportion(total: int, natural: list[float]) -> list[int]:
    """Whole numbers of at least one, in about the natural proportions."""
    spare = np.cumsum(np.array(natural) - 0.9)
    return [int(n) + 1 for n in np.diff(np.rint(spare / spare[-1] * (total - len(natural))), prepend=0)]
