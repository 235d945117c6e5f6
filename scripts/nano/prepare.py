"""Step 1: download the teachers, and write the lexicon: each word's sounds, and how long each sound lasts."""

import argparse
import json
import math
import random
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import teacher
import wordfreq
from huggingface_hub import hf_hub_download
from phrases import BEFORE_CONSONANT, BEFORE_PAUSE, FRAMES_PER_TOKEN, HOLDS, Sound
from piper.phonemize_espeak import EspeakPhonemizer

WORDS, WEAK_WORDS = 45_000, 300  # the commonest words sound different for what follows them
OWN_WORDS = {"tritone": "tritone", "misess": "missus", "nano": "nano"}  # and the spelling that reads right
PAUSES = ",.?"
_SOUND = re.compile(r"[ˈˌ]?(?:tʃ|dʒ|a[ɪʊ]|eɪ|əʊ|ɔɪ|[eiɪʊ]ə|.)ː?")
_VOWELS = "aɐɑɒeɛəɜiɪɔoʊuʌ"
_RAREST_SOUND = 15  # words in which it must occur
_TIMED_PHRASES = 600

Forms = list[list[str]]


def download(folder: Path) -> None:
    for voice, name in teacher.VOICES.items():
        for suffix in ("", ".json"):
            path = Path(f"{teacher.path_of(folder, voice)}{suffix}")
            shutil.copyfile(
                hf_hub_download("rhasspy/piper-voices", f"en/en_US/{name}/medium/{path.name}"), path
            )


def pronounce(words: list[str]) -> dict[str, Forms]:
    espeak = EspeakPhonemizer()

    def form(word: str, after: str) -> list[str]:
        [symbols] = espeak.phonemize("en", f"cat {OWN_WORDS.get(word, word)} {after}")
        _, *spoken = "".join(symbols).replace("ʲ", "").split()
        sounds = _SOUND.findall("".join(spoken[: len(spoken) - bool(after)]))
        return [*sounds[:-1], sounds[-1] + " "] if sounds else [""]

    forms = {word: [form(word, after) for after in ("dog", "egg", "")] for word in words[:WEAK_WORDS]}
    forms |= {word: [form(word, "dog")] * 3 for word in words[WEAK_WORDS:]}
    counts = Counter(sound for own in forms.values() for sound in {*own[BEFORE_CONSONANT]})
    counts.update({sound: _RAREST_SOUND for word in words[:5000] for own in forms[word] for sound in own})
    return {w: own for w, own in forms.items() if all(counts[s] >= _RAREST_SOUND for f in own for s in f)}


def time_sounds(folder: Path, forms: dict[str, Forms], frequencies: list[float]) -> list[Sound]:
    """Each sound's mean length in the teachers' own speech."""
    ids, rng, seen = teacher.symbol_ids(folder), random.Random(0), defaultdict(list)
    voices = [teacher.Teacher(teacher.path_of(folder, voice)) for voice in teacher.VOICES]
    holders = {sound: own for word in reversed(forms.values()) for own in word for sound in own}
    words, examples = [own[BEFORE_CONSONANT] for own in forms.values()], list(holders.values())
    for number in range(_TIMED_PHRASES):
        phrase = rng.choices(words, np.array(frequencies) ** 0.8, k=9)
        phrase.insert(4, examples[number // len(voices) % len(examples)])
        sounds = [sound for word in phrase for sound in word]
        symbols = "_".join("^" + "".join(sounds).strip() + ".$")
        frames = voices[number % len(voices)].frames(np.array([ids[symbol] for symbol in symbols]))
        lengths = np.split(frames, np.cumsum([2] + [2 * len(sound) for sound in sounds]))
        for sound, own in zip(sounds, lengths[1:-1], strict=True):
            seen[sound].append(np.minimum(own, 12))  # leaves out the pauses that a teacher adds unasked
    means = {sound: np.mean(seen[sound], 0) for sound in sorted(holders)}
    return [
        Sound(
            sound,
            max(math.ceil(len(mean) / FRAMES_PER_TOKEN), round(mean.sum() / FRAMES_PER_TOKEN)),
            mean.round(2).tolist(),
        )
        for sound, mean in means.items()
    ]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    download(folder)
    words = [
        word for word in wordfreq.top_n_list("en", WORDS) if re.fullmatch(r"[a-z]{1,16}('[a-z]{1,2})?", word)
    ]
    forms = pronounce(list(dict.fromkeys([*OWN_WORDS, *words])))
    frequencies = [1e-4 if word in OWN_WORDS else wordfreq.word_frequency(word, "en") for word in forms]
    sounds = time_sounds(folder, forms, frequencies)
    numbers = {sound.symbols: number for number, sound in enumerate(sounds)}

    def timed(form: list[str], before_pause: bool) -> list[tuple[int, int]]:
        lengths = [sounds[numbers[sound]].tokens for sound in form]
        lengths[-1] += before_pause or max(lengths) == 1  # every word has a hold
        return [(numbers[sound], length) for sound, length in zip(form, lengths, strict=True)]

    entries = [
        (
            word,
            frequency,
            own[0][0].lstrip("ˈˌ")[0] in _VOWELS,
            [timed(f, n == BEFORE_PAUSE) for n, f in enumerate(own)],
        )
        for (word, own), frequency in zip(forms.items(), frequencies, strict=True)
    ]
    sounds += [Sound(pause, 0, [2, 2]) for pause in PAUSES]
    if len(sounds) > HOLDS:
        raise ValueError(f"there are {len(sounds)} sounds, and ids for {HOLDS}")
    lexicon = {"ids": teacher.symbol_ids(folder), "sounds": sounds, "words": entries}
    (folder / "lexicon.json").write_text(json.dumps(lexicon, separators=(",", ":")), encoding="utf-8")
    print(f"{len(entries)} words, {len(sounds)} sounds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the working folder of all three steps")
    main(parser.parse_args().folder)
