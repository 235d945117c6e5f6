"""Which language a text is in: by its script, and where that leaves a choice, by py3langid."""

import copy
import math
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from tritone.text.characters import HANGUL
from tritone.text.languages import LIMITS

_LATIN = ["en", "cs", "de", "es", "fr", "hu", "it", "nl", "pl", "pt", "tr"]
# Each script with the weight of one character. Latin counts least, since every language borrows its names.
_SCRIPTS = {
    "latin": (re.compile("[A-Za-zÀ-ɏ]"), 1),
    "ru": (re.compile("[\u0400-\u04ff]"), 2),
    "ar": (re.compile("[\u0621-\u06d3]"), 2),
    "hi": (re.compile("[\u0900-\u0963]"), 2),
    "ko": (re.compile(f"[{HANGUL}\u1100-\u11ff]"), 5),
    "zh": (re.compile("[\u3040-\u30ff\u3400-\u9fff\uff66-\uff9d]"), 5),
}
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]")
_NOT_PROSE = re.compile(r"<[^<>]{0,100}>|(?:https?://|www\.)[!-~]*")
_FEWEST_LETTERS = 4
_SAMPLE, _SAMPLES = 500, 5
_ENGLISH = (
    3.0  # a prior, in log-likelihood. It decides a text of a word or two, and is nothing to a sentence.
)
_BUILT_IN = {*_LATIN, *_SCRIPTS, "ja"}


def detect(text: str, among: Collection[str] = LIMITS) -> str:
    """One of `among`, and in a close call English. Only a text in none of their scripts gets another."""
    sample = _sample(text)
    weights = _weights(sample)
    others = [code for code in among if code not in _BUILT_IN]
    if others and len(others) == len(among):
        return _best(sample, others)
    if (
        others
        and sum(map(str.isalpha, sample)) >= _FEWEST_LETTERS
        and (best := _best(sample, among)) in others
    ):
        return best
    latin = [code for code in _LATIN if code in among]
    choices = {"latin": latin, "zh": [code for code in ("zh", "ja") if code in among]}
    choices |= {script: [script] * (script in among) for script in _SCRIPTS.keys() - choices}
    # The heaviest of the scripts that can be spoken; and for a text with no letters, any of them.
    script = max(
        weights, key=lambda name: (bool(weights[name] and choices[name]), weights[name], choices[name] != [])
    )
    if script == "zh":
        japanese = 10 * _SCRIPTS["zh"][1] * len(_KANA.findall(sample)) >= weights["zh"] > 0
        return choices["zh"][0] if len(choices["zh"]) == 1 else "ja" if japanese else "zh"
    if script != "latin":
        return script
    if not latin or (weights[script] < _FEWEST_LETTERS and "en" in latin):
        return "en"
    return _best(sample, latin)


def is_surely_english(text: str) -> bool:
    """Whether `detect` finds English among any languages that include it."""
    sample = _sample(text)
    weights = _weights(sample)
    if weights.pop("latin") < _FEWEST_LETTERS or any(weights.values()):
        return False
    return bool(_identifier().classify(f" {sample.lower()} ")[0] == "en")


def _sample(text: str) -> str:
    step = max(len(text) // _SAMPLES, _SAMPLE)
    return _NOT_PROSE.sub(" ", "".join(text[at : at + _SAMPLE] for at in range(0, len(text), step)))


def _weights(sample: str) -> dict[str, int]:
    return {name: weight * len(pattern.findall(sample)) for name, (pattern, weight) in _SCRIPTS.items()}


def _best(sample: str, codes: Collection[str]) -> str:
    """A language that py3langid lacks is chosen only if it has no rival."""
    scores = dict(_among(frozenset(codes)).rank(f" {sample.lower()} ")) if len(codes) > 1 else {}
    return max(codes, key=lambda code: scores.get(code, -math.inf) + _ENGLISH * (code == "en"))


@cache
def _among(codes: frozenset[str]) -> Any:
    identifier = copy.copy(_identifier())
    identifier.set_languages(codes.intersection(identifier.labels) | {"en"})
    return identifier


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
