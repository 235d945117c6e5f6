"""Abbreviations and initials."""

import re

from tritone.text.characters import CLOSERS, lower
from tritone.text.languages.base import Language
from tritone.text.languages.notation import WORD_END, WORD_START, text_after, text_before
from tritone.text.reading import READ, Match, Rule, Stage, word_after

_LAST = re.compile(rf"[{CLOSERS}]*(?:\n|$)")
_UNSTOPPED = ("co.", "esq.", "jr.", "ltd.")  # the reference leaves no full stop after these
_CAPITAL = "[A-ZÀ-ÞА-Я]"
_NAME_BEFORE = re.compile(rf"(?:{_CAPITAL}[\w'’.]*|{READ}|&|\band),? $")


def stages(language: Language) -> list[Stage]:
    known = {**language.titles, **language.abbreviations}
    readings = {_key(written): words for written, words in known.items()}
    closing = set(map(_key, language.abbreviations))

    def abbreviation(match: Match) -> str | None:
        key = _key(match[0])
        key = key if key in readings else lower(key)
        if key not in readings:
            return None
        following = word_after(match)
        if key in language.before_names and not _is_name(following, match, language):
            return None
        if key in language.after_names and not _NAME_BEFORE.search(text_before(match)):
            return None
        ends = following[:1].isupper() if key in closing else language.opens_sentence(following)
        ends |= key not in _UNSTOPPED and bool(_LAST.match(match.string, match.end()))
        return readings[key] + "." * bool(ends and key.endswith("."))

    patterns = [_pattern(written) for written in sorted(known, key=len, reverse=True)] or ["(?!)"]
    # Most words are ruled out by what follows their first letters, before any abbreviation is tried.
    first_words = {re.split(r"[.]", written)[0] for written in known if written.endswith(".")}
    undotted = [_pattern(written) for written in known if not written.endswith(".")]
    longest = max(map(len, first_words), default=0)
    likely = "|".join([rf"[^.]{{1,{longest + 1}}}+\.", *undotted])
    rules = [
        Rule(rf"(?<![\w'’.-]){WORD_START}(?={likely})(?:{'|'.join(patterns)})", abbreviation),
        *language.word_rules(),
        Rule(
            rf"{_CAPITAL}\.(?<!\w..)(?: {_CAPITAL}\.){{1,5}}", lambda match: match[0]
        ),  # initials stay together
    ]
    return [Stage(re.compile(""), rules)]


def _is_name(word: str, match: Match, language: Language) -> bool:
    if not word or word[0].islower() or language.opens_sentence(word):
        return False
    # Where there are no capitals, what follows a number or runs on without a space is no title.
    return word[0].isupper() or (text_after(match, 1) == " " and READ not in text_before(match, 2))


def _key(written: str) -> str:
    return written.replace(". ", ".")


def _pattern(written: str) -> str:
    pattern = re.escape(_key(written)[:-1]).replace(r"\.", r"\. ?") + re.escape(written[-1])
    pattern += rf"(?![\w'’-]){WORD_END}" if written[-1].isalpha() else ""
    return f"(?i:{pattern})" if written == lower(written) else pattern
