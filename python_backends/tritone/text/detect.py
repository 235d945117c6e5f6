"""Which language a text is in: by its script, and among those written in Latin letters, by py3langid."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from tritone.text.characters import HANGUL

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
# Priors, in log-likelihood. They decide a text of a word or two, and are nothing to a sentence.
_ENGLISH, _LIKELY = 3.0, 10.0


def detect(text: str, likely: Collection[str] = ()) -> str:
    """A close call goes to a language that is `likely`, and then to English."""
    step = max(len(text) // _SAMPLES, _SAMPLE)
    sample = _NOT_PROSE.sub(" ", "".join(text[at : at + _SAMPLE] for at in range(0, len(text), step)))
    weights = {name: weight * len(pattern.findall(sample)) for name, (pattern, weight) in _SCRIPTS.items()}
    script = max(weights, key=weights.__getitem__)
    if script == "zh" and 10 * _SCRIPTS["zh"][1] * len(_KANA.findall(sample)) >= weights["zh"]:
        return "ja"
    if script != "latin":
        return script
    if weights[script] < _FEWEST_LETTERS and (not likely or "en" in likely):
        return "en"
    scores = dict(_identifier().rank(f" {sample.lower()} "))
    return max(_LATIN, key=lambda code: scores[code] + _ENGLISH * (code == "en") + _LIKELY * (code in likely))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LATIN)
    return identifier
