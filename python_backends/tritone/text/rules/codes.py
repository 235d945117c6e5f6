"""Telephone numbers and other digits that are no amount."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import END, WORD_START, YEAR, text_before
from tritone.text.reading import START, Match, Rule, Stage

_PHONE = (
    r"(?=[0-9+(])(?<![0-9+])(?<![0-9][-.,/])(?:"
    r"\+[0-9]{1,3}(?:[ .-]?\([0-9]{1,4}\))?(?:[ .-]?[0-9]){6,12}"  # international
    r"|\([0-9]{2,5}\)[ -]?[0-9]{3,5}(?:[ -]?[0-9]){3,5}"  # an area code in brackets
    r"|(?<![0-9] )0[0-9]{1,6}(?:[ /-][0-9]{2,8}){1,4}(?<=[0-9 /-]{9})"  # a trunk prefix
    r"|0[0-9](?:\.[0-9]{2}){4}|[0-9]{3}[.-][0-9]{3}\.[0-9]{4}|(?<![0-9] )[0-9]{3} [0-9]{3,4} [0-9]{4}"
    r"|[0-9]{4}(?: [0-9]{4}){3}(?<!(?:19|20)[0-9]{2})"  # a card
    r"|[0-9]{1,5}(?:-[0-9]{1,7}){2,5}(?<=[0-9-]{9})"
    r"|(?:[01]-)?(?:8[0-8]{2}|900)(?:-[0-9]{3})?(?=-[A-Z]{3})|[01]-[89]00(?=-[^\W\d])"  # letters follow
    r"|(?:[0-9]{2,3} (?=[0-9]{3,5}-))?(?P<exchange>[0-9]{3,5})-(?P<line>[0-9]{4})"
    r")(?![0-9]|[-.,:][0-9])"
)
_BEFORE_CODE = "pin|otp|cvv|iban|isbn"  # in any language


def phone_stages(language: Language) -> list[Stage]:
    def phone(match: Match) -> str | None:
        if match["line"] and _is_range(match["exchange"], match["line"]):
            return None
        if re.fullmatch(r"\+[0-9]{1,3}(?:[. ]000)+|\+[0-9]+000|\+[0-9]+\.[0-9]+", match[0]):
            return None
        plus = language.words["plus"] * (match[0][0] == "+")
        return language.join(plus, ", ".join(map(language.phone_group, re.findall("[0-9]+", match[0]))))

    return [Stage(re.compile("[0-9][-0-9 ./)]{5}|[0-9]{3}-"), [Rule(_PHONE, phone)])]


def rules(language: Language) -> list[Rule]:
    named = re.compile(rf"(?i){WORD_START}(?:{_BEFORE_CODE}|{language.before_code})[:：]? ?#?$")

    def code(match: Match) -> str | None:
        before, digits = text_before(match), match[0]
        serial = re.search("[A-Za-wyz]$", before) and len(digits) > 3 and digits[-1] != "0"
        if named.search(before) or (serial and not re.fullmatch(YEAR, digits)):
            return language.digits(digits)
        return None

    return [Rule(rf"{START}(?:[0-9]{{3,20}}|0[0-9]){END}", code)]


def _is_range(first: str, second: str) -> bool:
    """Such as 500-1000, 980-1037 or 1914-1918."""
    low, high = int(first), int(second)
    if second[0] == "0" or (low > high and not high < low <= 2100):
        return False
    years = high <= 2100 and (len(first) == 4 or high - low < 200)
    return years or low % 10 == high % 10 == 0 or high - low < 100
