"""The syntax of tags, and the voice, language and rate that SSML's open elements add up to."""

import html
import re
from typing import NamedTuple

from tritone.core.errors import InvalidArgumentError, TooLargeError, quoted

MAX_DEPTH = 20
SLOWEST, FASTEST = 0.25, 4.0
# The elements that can change the style, and the attributes by which they do.
STYLING = {"voice": ("name", "xml:lang"), "prosody": ("rate",)}
STYLING |= dict.fromkeys(("speak", "p", "s", "lang"), ("xml:lang",))

_LONGEST_VALUE = 200
_RATES = {"x-slow": 0.5, "slow": 0.75, "medium": 1.0, "default": 1.0, "fast": 1.25, "x-fast": 1.5}
_RATE = re.compile(r"([-+]?)([0-9]*\.?[0-9]+) ?(%?)")

NAME = r"[A-Za-z][A-Za-z0-9_:-]{0,40}+"
_FLAG = "(?:open|disabled|checked|controls|hidden|autoplay|selected|required)"  # HTML's, which take no value
# Any other first attribute must have a value, so that "a<b and c>d" is no tag. No part can cross a `<`.
TAG = re.compile(
    rf"<(?P<closes>/)?(?P<name>{NAME})"
    rf"""(?P<attributes>\s++(?:{NAME}\s*+=|{_FLAG}\b)(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+"""
    r"""|\s*+/|(?<=[<](?i:break))\s[^<>]*+|)\s*+>"""
)
_ATTRIBUTE = re.compile(
    rf"""(?<![\w:-])({NAME})\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|[“”„]([^“”„]*+)[“”]|([^\s/]++))"""
)


class Tag(NamedTuple):
    name: str  # in lower case
    closes: bool
    rest: str  # what stands between the name and the `>`

    @classmethod
    def of(cls, match: re.Match[str]) -> "Tag":
        return cls(match["name"].lower(), bool(match["closes"]), match["attributes"])

    @property
    def opens(self) -> bool:
        return not (self.closes or self.rest.rstrip().endswith("/"))

    def attributes(self) -> dict[str, str]:
        found = _ATTRIBUTE.findall(self.rest)
        return {name.lower(): html.unescape("".join(value)).strip() for name, *value in found}


class Style(NamedTuple):
    """How a passage is spoken. The defaults leave it to the request."""

    voice: str = ""
    language: str = ""
    rate: float = 1.0


class _Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    style: Style


class OpenElements:
    """A closing tag also closes what was left open inside it, and is ignored if nothing matches it."""

    def __init__(self) -> None:
        self._stack: list[_Element] = []

    @property
    def style(self) -> Style:
        return self._stack[-1].style if self._stack else Style()

    def __contains__(self, name: str) -> bool:
        return any(element.name == name for element in self._stack)

    def take(self, tag: Tag) -> None:
        """`tag` is one of `STYLING`."""
        if tag.closes or tag.name in ("p", "s"):  # these two cannot nest, and HTML leaves them open
            names = [element.name for element in self._stack]
            if tag.name in names:
                del self._stack[len(names) - 1 - names[::-1].index(tag.name) :]
        if not tag.opens:
            return
        if len(self._stack) == MAX_DEPTH:
            raise TooLargeError(f"SSML is nested over the limit of {MAX_DEPTH} deep; close each <{tag.name}>")
        given = tag.attributes()
        given.setdefault("xml:lang", given.get("lang") or given.get("language", ""))  # HTML's and Google's
        given = {name: given[name] for name in STYLING[tag.name] if given.get(name)}
        for name, value in given.items():
            if len(value) > _LONGEST_VALUE:
                raise TooLargeError(f"the {name} of <{tag.name}> is over {_LONGEST_VALUE} characters long")
        voice, language, rate = self.style
        rate = _rate(given["rate"], rate) if "rate" in given else rate
        style = Style(given.get("name", voice), given.get("xml:lang", language), rate)
        self._stack.append(_Element(tag.name, given, style))

    def reopened(self) -> str:
        """The tags that put another text in the same place."""
        return "".join(
            "<" + " ".join([name, *(f'{key}="{html.escape(given[key])}"' for key in given)]) + ">"
            for name, given, _ in self._stack
        )


def _rate(given: str, outer: float) -> float:
    """A word is relative to the request's speed, and a number to the rate around it."""
    if given.lower() in _RATES:
        return _RATES[given.lower()]
    if not (match := _RATE.fullmatch(given)) or (match[1] and not match[3]):
        raise InvalidArgumentError(
            f"<prosody rate={quoted(given)}> needs a rate such as 80%, +20%, 1.2 or {', '.join(_RATES)}"
        )
    factor = float(match[1] + match[2]) / (100 if match[3] else 1)
    if match[1] or not factor:  # a change; Azure's tools write none as 0%
        factor += 1
    return round(min(max(outer * factor, SLOWEST), FASTEST), 3)
