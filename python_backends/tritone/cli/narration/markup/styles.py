"""Which elements a page's CSS hides. A rule that depends on more than the element itself hides nothing."""

import re

from tritone.cli.narration.markup.tree import Element

Sheet = dict[str, bool]  # whether each selector hides or shows

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.S)
_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")
_SETTING = re.compile(r"(?<![\w-])(?:display|visibility)\s*+:\s*+([\w-]++)", re.I)
_SELECTOR = re.compile(r"(?:[a-zA-Z]\w*+)?[.#][\w-]++")


def sheet(css: str) -> Sheet:
    found: Sheet = {}
    selectors: list[str] = []  # of the rules that are open; an outer one is such as `@media print`
    for text, brace in _PIECE.findall(_COMMENT.sub(" ", css)):
        if brace == "{":
            selectors.append(text.rpartition(";")[2])
        elif selectors:
            names, hides = selectors.pop(), _hides(text)
            if hides is not None and not (hides and selectors):
                found |= {
                    name: hides for name in map(str.strip, names.split(",")) if _SELECTOR.fullmatch(name)
                }
    return found


def is_hidden(element: Element, sheets: list[Sheet]) -> bool:
    if (inline := _hides(element.get("style"))) is not None:
        return inline
    if "hidden" in element.attributes or element.get("aria-hidden") == "true":
        return True
    if not sheets:
        return False
    names = [f".{name}" for name in element.get("class").split()] + [f"#{element.get('id')}"]
    names += [element.name + name for name in names]
    settings = [each[name] for each in sheets for name in names if name in each]
    return bool(settings) and all(settings)


def _hides(declarations: str) -> bool | None:
    values = [value.lower() for value in _SETTING.findall(declarations)]
    return "none" in values or "hidden" in values if values else None
