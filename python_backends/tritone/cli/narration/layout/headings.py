"""The number in a heading: which it is, and how to write it so that it is read as one."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from tritone.cli.narration.document import one_line

UNSURE = 9  # the level of a line of plain text that may be a heading

_PARTS = (
    "part|book|volume|act|teil|buch|akt|partie|livre|tome|acte|parte|libro|livro|acto|atto|deel|boek|część"
    "|księga|část|kniha|часть|книга|kısım|rész|könyv|الجزء|भाग"
)
_CHAPTERS = (
    "chapter|letter|canto|stave|kapitel|chapitre|lettre|cap[ií]tulo|capitolo|hoofdstuk|rozdział|kapitola"
    "|глава|bölüm|fejezet|الفصل|अध्याय"
)
_LABEL = f"(?i:{_PARTS}|{_CHAPTERS})"
_ROMAN = r"(?=[IVXLCDM])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})(?<=[IVXLCDM])"
_NUMERAL = (
    rf"(?P<numeral>\d{{1,4}}|{_ROMAN}|{_ROMAN.lower().replace('dm', '')}|[Ⅰ-Ⅻ])(?![\w'’]|[.:/,-]\d|-\w)"
)
_SEVERAL_WORDS = (  # as in "Twenty Two", "vingt et un" and "двадцать первая"
    r"(?i:(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|one hundred|vingt|trente|quarante"
    r"|cinquante|soixante|treinta|cuarenta|cincuenta|vinte|trinta|quarenta|\w+дцать|сорок)"
    r"(?: (?:and|et|y|e))? [\w-]{1,20})"
)
_HAN = "〇零一二三四五六七八九十百"
_AFTER = r"(?P<mark>\s?[.:)．、]|\s?[–—]|\s?--|\s-|\s?$|\n)?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<label>{_LABEL})\s{{1,9}}{_NUMERAL}{_AFTER}",
        rf"{_NUMERAL}\.?\s(?P<label>{_LABEL})\b{_AFTER}",
        r"[第제] ?(?P<numeral>\w{1,6}?) ?(?P<label>[章回部卷巻話장부])(?P<mark>[\s:：.、]|$)?",
        rf"(?:[-–—~*(\[] ?)?{_NUMERAL}(?: ?[-–—~*)\]]$)?{_AFTER}",
        rf"(?P<numeral>[{_HAN}]{{1,4}})(?P<mark>[、．.\s]|$)",
        rf"(?P<label>[^\W\da-z_]{{4,12}})\s{{1,9}}{_NUMERAL}(?P<mark>\.)(?=\s)",  # as in "ADVENTURE II. …"
        # In words. Only what follows tells "Chapter One" from "Chapter one was dull".
        rf"(?P<label>{_LABEL})\s(?:(?i:the)\s)?(?P<numeral>{_SEVERAL_WORDS}|[\w\u0900-\u097f-]{{1,30}})"
        r"(?P<mark>\.?$|\.?\n|:|\s?[–—]|\s?--|\s-\s|(?<![a-z])\.)",
        r"(?P<numeral>[^\W\d_]{2,20}(?i:tes|ter|ste|de|ième|mier|mière)|(?i:\w{1,9}[ıiuü]nc[ıiuü]|\w+dik|első))"
        rf"\s(?P<label>{_LABEL})(?P<mark>\.?$|\.?\n|[.:])",
    )
]
_IS_PART = re.compile(f"(?i:{_PARTS})|[部卷巻부]")
_SECTION = re.compile(
    r"(?:preface|foreword|introduction|prologue|epilogue|afterword|vorwort|einleitung|nachwort|prolog|epilog"
    r"|préface|épilogue|prefacio|prefácio|prólogo|epílogo|prefazione|prologo|epilogo|voorwoord|proloog"
    r"|epiloog|przedmowa|předmluva|előszó|önsöz|предисловие|пролог|эпилог|序章|序言|楔子|尾声|終章"
    r"|プロローグ|エピローグ|프롤로그|에필로그)\.?",
    re.I,
)
_LETTER = re.compile(r"[ABE-HJKN-UWYZ](?:[.)]\s|\.?$)")
# After these the server reads every Roman numeral, and as an ordinal, which it would not do for digits.
_READ_AS_ORDINALS = {"глава", "часть", "книга", "rozdział", "część", "księga"}
_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


class Number(NamedTuple):
    label: str  # such as "chapter", or ""
    written: str
    value: int | None  # None for a word that is not known
    start: int  # of `written`
    is_set_off: bool  # by punctuation or by the line's end
    title: str  # the rest of the heading

    @property
    def is_part(self) -> bool:
        return _IS_PART.fullmatch(self.label) is not None


def number(heading: str) -> Number | None:
    for form in _FORMS:
        if found := form.match(heading):
            label, numeral = (found.groupdict().get("label") or "").lower(), found["numeral"]
            title = heading[found.end() :].strip(" .:-–—\n")
            if not found["mark"] and title and (numeral.islower() or (title[0].islower() and numeral == "I")):
                continue
            set_off = found["mark"] is not None
            return Number(label, numeral, _value(numeral), found.start("numeral"), set_off, one_line(title))
    word = heading.removesuffix(".") if heading.isupper() else heading
    if len(word) < 20 and word.replace("-", "").isalpha() and (value := _number_words().get(word.lower())):
        return Number("", word, value, 0, True, "")
    return None


def numbers(headings: Sequence[str]) -> list[Number | None]:
    """As `number`, but the other headings settle whether "I", "C." or "1984" is a heading's number."""
    found = list(map(number, headings))
    bare = [each for each in found if each and not each.label]
    values = {(each.value, each.is_set_off, each.written.isdecimal()) for each in bare}
    roman = sum(map(_looks_roman, bare))
    lettered = sum(_LETTER.match(heading) is not None for heading in headings) > 1  # as an index is

    def is_sure(each: Number) -> bool:
        if each.label or each.value is None:
            return True
        form = each.is_set_off, each.written.isdecimal()
        if (each.value - 1, *form) in values or (each.value + 1, *form) in values:
            return True
        if len(each.written) > 1 and {(each.value + step, True, False) for step in (-1, 1)} & values:
            return True
        if each.written.isdecimal():
            return (each.is_set_off or each.written[0] == "0") and len(each.written) < 3
        if not _looks_roman(each) or (len(each.written) == 1 and lettered):
            return False
        return each.value < 50 or roman > 1

    return [each if each and is_sure(each) else None for each in found]


def _looks_roman(found: Number) -> bool:
    """Unlike "D. H. Lane" or "MIX"."""
    is_low = (found.value or 0) < 400
    return is_low and found.is_set_off and found.written.isupper() and not re.match(r"\w\.", found.title)


def spoken(heading: str, found: Number | None) -> str:
    """With plain digits for a number that the server, which sees no other headings, might take for a word."""
    if not found or not re.fullmatch(_NUMERAL, found.written):
        return heading
    is_plain_roman = found.label and (found.value or 0) < 40 and found.written.isupper()
    if is_plain_roman and (len(found.written) > 1 or found.label in _READ_AS_ORDINALS):
        return heading
    return f"{heading[: found.start]}{found.value}{heading[found.start + len(found.written) :]}"


def is_label(word: str) -> bool:
    """Whether it is known to mean a chapter or a part."""
    return len(word) == 1 or re.fullmatch(_LABEL, word) is not None


def is_section(heading: str) -> bool:
    """Whether it names a preface or the like."""
    return _SECTION.fullmatch(heading) is not None


@functools.cache
def _number_words() -> dict[str, int]:
    from num2words import num2words

    codes = "cs", "de", "en", "es", "fr", "hu", "it", "nl", "pl", "pt", "ru", "tr"
    return {num2words(value, lang=code): value for code in codes for value in range(1, 60)}


def _value(numeral: str) -> int | None:
    if numeral.isdecimal():
        return int(numeral)
    if len(numeral) == 1 and "Ⅰ" <= numeral <= "Ⅻ":
        return ord(numeral) - ord("Ⅰ") + 1
    if re.fullmatch(_ROMAN, numeral.upper()):
        digits = [_DIGITS[letter] for letter in numeral.upper()]
        return sum(
            -each if each < later else each for each, later in zip(digits, [*digits[1:], 0], strict=True)
        )
    if set(numeral) <= set(_HAN):
        total = digit = 0
        for sign in numeral:
            if sign in "十百":
                total, digit = total + (digit or 1) * (10 if sign == "十" else 100), 0
            else:
                digit = 10 * digit + max(_HAN.index(sign) - 1, 0)
        return total + digit
    return _number_words().get(numeral.lower())
