"""Which elements a page's CSS hides, by selectors of names, classes, ids and ancestors."""

import re
from collections import Counter
from typing import NamedTuple

from tritone.cli.narration.markup.tree import Element

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.S)
_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")
_SETTING = re.compile(r"(?<![\w-])(?:display|visibility)\s*+:\s*+([\w-]++)", re.I)
_SELECTOR = re.compile(r"[\w\s.#>-]{1,200}")
_TRAIT = re.compile(r"[.#]?[\w-]++")
_MOST_RULES = 16  # for one trait


class Rule(NamedTuple):
    own: set[str]  # traits, such as "p", ".draft" and "#intro"
    inherited: list[str]  # those of its ancestors
    parent: set[str]
    hides: bool


Sheet = dict[str, list[Rule]]  # by one of the rule's own traits


def sheet(css: str) -> Sheet:
    found: Sheet = {}
    selectors: list[str] = []  # of the rules that are open; an outer one is such as `@media print`
    for text, brace in _PIECE.findall(_COMMENT.sub(" ", css)):
        if brace == "{":
            selectors.append(text.rpartition(";")[2])
        elif selectors:
            listed, hides = selectors.pop(), _hides(text)
            if hides is None or (hides and selectors):
                continue
            for selector in filter(_SELECTOR.fullmatch, map(str.strip, listed.split(","))):
                *ancestors, last = selector.replace(">", " > ").split()
                own, inherited = _TRAIT.findall(last), _TRAIT.findall(" ".join(ancestors))
                parent = _TRAIT.findall("".join(ancestors[-2:])) if ancestors[-1:] == [">"] else []
                # Any rule that shows an element wins, except one as general as `p {display: block}`.
                if own and (hides or not selector.isalnum()):
                    found.setdefault(own[-1], []).append(Rule(set(own), inherited, set(parent), hides))
    return {trait: rules for trait, rules in found.items() if len(rules) <= _MOST_RULES}


class Styles:
    """Those of one page, as its elements are entered and left."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self._sheets = [each for each in sheets if each]
        self._inherited = Counter[str]()
        self._open: list[set[str]] = [set()]  # the traits of each ancestor

    def count_in(self, element: Element, step: int) -> None:
        if not self._sheets:
            return
        if step > 0:
            self._open.append(_traits(element))
        for trait in self._open[-1] if step > 0 else self._open.pop():
            self._inherited[trait] += step

    def hides(self, element: Element) -> bool:
        if element.name in ("html", "body"):  # a script would show it
            return False
        if "style" in element.attributes and (inline := _hides(element.get("style"))) is not None:
            return inline
        if "hidden" in element.attributes or element.get("aria-hidden") == "true":
            return True
        traits = _traits(element) if self._sheets else set()
        rules = (rule for each in self._sheets for trait in traits for rule in each.get(trait, ()))
        found = [
            rule.hides
            for rule in rules
            if rule.own <= traits
            and rule.parent <= self._open[-1]
            and all(map(self._inherited.get, rule.inherited))
        ]
        return bool(found) and all(found)


def _traits(element: Element) -> set[str]:
    return {element.name, f"#{element.get('id')}", *(f".{name}" for name in element.get("class").split())}


def _hides(declarations: str) -> bool | None:
    values = [value.lower() for value in _SETTING.findall(declarations)]
    return "none" in values or "hidden" in values if values else None
