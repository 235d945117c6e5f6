"""The words for SSML's <sub> and <say-as>. The language's rules then read them, like any text."""

import re
from collections.abc import Iterator
from datetime import date
from functools import partial

from tritone.text import languages
from tritone.text.characters import lower, unstyled
from tritone.text.languages.base import Language
from tritone.text.languages.notation import ANY_ROMAN, value_of
from tritone.text.markup import Passage
from tritone.text.reading import Replacement

_SPELT = {"characters", "character", "spell-out", "letters", "verbatim"}
_DIGITS = {"digits", "number_digit", "number:digits"}
_MARKS = {".": "dot", "-": "dash", "_": "underscore", "/": "slash"}
_WHOLE = re.compile(r"([0-9]{1,12}|[0-9]{1,3}(?:[,. ][0-9]{3}){1,3})(?:\.|[^\W\d_]{1,3})?")
_ROMAN = re.compile(ANY_ROMAN)
_NUMBER = re.compile("[0-9]+")
_BESIDE_DIGITS = re.compile(r"(?<=[0-9])(?=[^\W\d])|(?<=[^\W\d])(?=[0-9])")
_CHARACTER = re.compile(r"[^\W\d_][^\w\s\0-\u02ff\u2000-\u33ff]*|\S")  # a letter keeps its vowel signs


def replacements(passage: Passage, code: str) -> Iterator[Replacement]:
    """A kind that the rules already tell by its form, such as a time or a price, is left to them."""
    for start, end, kind, detail in passage.spans:
        written = unstyled(passage.text[start:end])
        words = detail if kind == "alias" else _said(written, kind, detail, languages.load(code))
        if words is not None:
            yield Replacement(start, end, words)


def _said(text: str, kind: str, form: str, language: Language) -> str | None:
    if kind == "number" and form in ("digits", "ordinal", "telephone"):
        kind = form
    if kind in _SPELT:
        return ", ".join(_spelt(word, language) for word in text.split())
    if kind in _DIGITS:
        return _NUMBER.sub(lambda match: language.digits(match[0]), _BESIDE_DIGITS.sub(" ", text))
    if kind == "telephone":
        groups = re.findall(r"\+?[0-9]+|[^\W\d_]+", text)
        return ", ".join(_NUMBER.sub(lambda match: language.phone_group(match[0]), each) for each in groups)
    if kind in ("cardinal", "number", "ordinal"):
        say = partial(_ordinal, language) if kind == "ordinal" else language.cardinal
        if _ROMAN.fullmatch(text):
            return say(value_of(text))
        # Only the language's rules know whether the mark in a cardinal's "1.234" is a decimal point.
        whole = _WHOLE.fullmatch(text) if kind == "ordinal" or text.isdigit() else None
        return whole and say(int("".join(_NUMBER.findall(whole[1]))))
    if kind == "fraction":
        return text.replace("+", " ")  # SSML writes one and a half as 1+1/2
    if kind == "date":
        return _date(text, "".join(dict.fromkeys(re.findall("[dmy]", form))), language)
    return "beep" if kind in ("expletive", "bleep") else None


def _ordinal(language: Language, number: int) -> str:
    try:
        return language.ordinal(number)
    except NotImplementedError:  # num2words lacks Chinese and Hindi
        return language.by_cldr(number, "ordinal" if language.code == "zh" else "ordinal-masculine")


def _spelt(word: str, language: Language) -> str:
    return " ".join(
        language.digits(each)
        if "0" <= each <= "9"
        else language.words.get(_MARKS.get(each, ""), lower(each, language.dotless))
        for each in _CHARACTER.findall(word)
    )


def _date(text: str, order: str, language: Language) -> str | None:
    """`order` is of the fields, such as `dmy`."""
    numbers = _NUMBER.findall(text)
    if len(numbers) == 1 and len(text) == 8 and len(order or "ymd") == 3:  # as in 20270309
        order = order or "ymd"
        fields = re.fullmatch("".join("(....)" if field == "y" else "(..)" for field in order), text)
        numbers = list(fields.groups()) if fields and text.isdigit() else []
    if not order or len(numbers) != len(order) or max(map(len, numbers)) > 4:
        return None
    given = dict(zip(order, map(int, numbers), strict=True))
    if not (1 <= given.get("m", 1) <= 12 and 1 <= given.get("d", 1) <= 31):
        return None
    if "y" in given and len(numbers[order.index("y")]) <= 2:
        given["y"] += 2000 if given["y"] < 50 else 1900
    if len(given) == 3:
        return f"{given['y']}-{given['m']:02}-{given['d']:02}" if 1000 <= given["y"] < 3000 else None
    if order == "y":
        return language.year(given["y"])
    if "m" not in given:
        return _ordinal(language, given["d"]) if order == "d" else None
    from babel.dates import format_skeleton

    # As the language writes it out, such as "9. März", which its rules read. 2000 has a 29 February.
    skeleton = "y" * ("y" in given) + "MMMM" + "d" * ("d" in given)
    try:
        day = date(given.get("y", 2000), given["m"], given.get("d", 1))
    except ValueError:
        return None
    if order == "m":
        return language.lone_months[day.month - 1]
    return format_skeleton(skeleton, day, locale=language.locale)
