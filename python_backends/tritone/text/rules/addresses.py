"""Web and email addresses, and the names of files."""

import re

from tritone.text.languages.base import Language
from tritone.text.languages.notation import any_of
from tritone.text.reading import Match, Rule, Stage

# Without a scheme, `www.` or `@`, only these endings tell an address from a missing space after a full stop.
_ENDINGS = """
com org net edu gov mil info biz io ai app dev xyz tv fm eu uk ca au nz de fr es it pt br pl cz ru nl tr hu cn
jp kr ch mx ar sa co gov.in nic.in ac.in co.in org.in
txt md pdf doc docx xls xlsx csv json yaml yml toml xml html css js ts py rs cpp sh exe zip png jpg jpeg gif
svg mp3 mp4 wav flac epub
"""
_CHARACTER = "a-zA-Z0-9À-ÖØ-öø-ž"
_LABEL = f"[{_CHARACTER}][{_CHARACTER}_-]{{0,62}}+"
_HOST = rf"{_LABEL}(?:\.{_LABEL}){{0,8}}"
_PATH = rf"(?::[0-9]{{2,5}})?(?:/(?:[{_CHARACTER}_/.?=&%#+~@:-]{{0,2000}}[{_CHARACTER}])?/?)?"
_ADDRESS = (
    rf"(?<![{_CHARACTER}_-])(?:(?i:https?://|ftp://|(?=www\.)){_HOST}{_PATH}"
    rf"|(?:mailto:)?[{_CHARACTER}][{_CHARACTER}._+-]{{0,63}}+@{_LABEL}\.{_HOST}{_PATH}"
    rf"|file://(?=/){_PATH}"
    rf"|(?<![{_CHARACTER}]\.)(?:{_LABEL}\.){{1,8}}(?:{any_of(_ENDINGS.split())})(?![{_CHARACTER}]){_PATH})"
)
_SCHEME = re.compile(r"(?i)^(?:[a-z]+://|mailto:)")
_PART = re.compile(r"[0-9]+|[^\W\d_]+|.")
_SIGNS = {".": "dot", "/": "slash", "-": "dash", "_": "underscore", "+": "plus", "=": "equals"}


def stages(language: Language) -> list[Stage]:
    def part(written: str) -> str:
        if written.isdigit():
            return language.integer(written) if len(written) < 3 else language.digits(written)
        if written.lower() == "www":
            return language.words.get("www", "w w w")
        return written if written.isalpha() else language.words.get(_SIGNS.get(written, written), "")

    def address(match: Match) -> str:
        parts = _PART.findall(_SCHEME.sub("", match[0]).rstrip("/"))
        return " ".join(filter(None, map(part, parts)))

    return [Stage(re.compile(r"[.@:][a-zA-Z/]"), [Rule(_ADDRESS, address)])]
