"""Kinds of characters, and the plain forms of unusual ones."""

import re
import unicodedata

# For use inside [...]. To `re`, accents and the vowel signs of Hindi and Arabic are not parts of a word.
MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0903\u093a-\u094f\u0962\u0963"
UNSPACED = "\u3005\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese
HANGUL = "\uac00-\ud7a3"
CLOSERS = "\"'”’“»«›)\\]）」』》】"

# A letter of a script that puts spaces around its words.
LETTER = rf"(?:[^\W\d_{UNSPACED}{HANGUL}]|[{MARKS}])"

COLOUR_CODE = r"\x1b\[[\d;]*[A-Za-z]"  # a terminal's

_INVISIBLE = re.compile(
    f"{COLOUR_CODE}|[\0-\b\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
# Python's NFC is quadratic in a run of accents, and would reorder Hindi and Arabic, so it gets only these.
_DECOMPOSED = re.compile(".[\u0300-\u036f\u1161-\u11c2\u3099\u309a]{1,4}|[\uff66-\uff9d][\uff9e\uff9f]?")
_LIGATURE = re.compile("[\ufb00-\ufb06\u2160-\u217f\u2103\u2109\u3380-\u33c4]")  # as in ﬁ, Ⅳ, ℃ and ㎞
_STYLED = re.compile(r"[^\D0-9]|[Ａ-Ｚａ-ｚ＃-＆＋．／＝＠－￠￡￥￦\U0001d400-\U0001d7cb٪٫٬‐‑]")
_LOOKALIKES = dict(zip("٪٫٬‐‑ᵒᵃ", "%.,--ºª", strict=True))
# The ends of abbreviations and ordinals, as in Mᵐᵉ and 1ᵉʳ. Alone, ⁿ and ˣ are exponents.
_RAISED = re.compile("[ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛˣ]{2,}|[ᵃᵈᵉᵒʳˢᵗ]")


def is_wordlike(character: str) -> bool:
    return character != "" and unicodedata.category(character)[0] in "LMN"


def cleaned(text: str) -> str:
    """The same text to the eye, with nothing invisible and one spelling for each letter."""
    text = _INVISIBLE.sub("", text)
    return text if text.isascii() else _LIGATURE.sub(_compatible, _DECOMPOSED.sub(_compatible, text))


def unstyled(text: str) -> str:
    """Any digits, and wide, raised or decorated letters, in their usual form. The length is kept."""
    return text if text.isascii() else _STYLED.sub(_usual, _RAISED.sub(_usual, text))


def lower(text: str, dotless: bool = False) -> str:
    """The length is kept. `dotless` is for Turkish."""
    return (text.replace("I", "ı") if dotless else text).replace("İ", "i").lower()


def _compatible(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _usual(match: re.Match[str]) -> str:
    return str(int(match[0])) if match[0].isdecimal() else _LOOKALIKES.get(match[0]) or _compatible(match)
