"""MathML, and raised or lowered text, on one line in signs that the server reads in every language."""

import re

from tritone.cli.narration.document import one_line
from tritone.cli.narration.markup.tree import Element, Tree

_DEEPEST = 40
_RAISE = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_LOWER = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_INTEGER = re.compile(r"[-−–+]?[0-9]+")
# The end of an ordinal or of an abbreviation, as in 1st, XIXe, Mme and 2.ª
_ENDING = re.compile(r"st|nd|rd|th|d|e|è?me|è?re|e?rs?|es|s|lle|ste|de|te|[oa]s?|[ºª®™°]|tm|[а-я]{1,3}", re.I)
_IN_WORDS = re.compile(r"[^\\^_{}$<>]*[^\W\d_]{3}[^\\^_{}$<>]*")
_NO_DESCRIPTION = re.compile(r"(?:math|equation|formula|image|no )\w* ?\S*$|.*not available", re.I)
_INVISIBLE = {0x2061: " ", 0x2062: " ", 0x2063: ", ", 0x2064: " "}


def raised(text: str, before: str) -> str:
    """Digits stay raised, for `layout.notes` to tell an exponent from a note's mark."""
    if _INTEGER.fullmatch(text):
        return text.translate(_RAISE)
    if text in ("o", "a") and re.search(r"(?:\d\.?|\b[nN]\.?)$", before):
        return "º" if text == "o" else "ª"
    is_base = re.search(r"(?:\d|\)|(?<![^\W\d_])[a-z])$", before)
    if not is_base or not any(map(str.isalnum, text)) or text[0] in "[(" or _ENDING.fullmatch(text):
        return text
    return _power("", text)


def lowered(text: str) -> str:
    return text.translate(_LOWER) if text.isdecimal() else f" {text} "


def mathml(tree: Tree, math: Element) -> str:
    """Its author's description, unless that is TeX or says nothing."""
    described = one_line(math.get("alttext"))
    if len(described) < 1000 and _IN_WORDS.fullmatch(described) and not _NO_DESCRIPTION.match(described):
        return described
    return _linear(tree, math, 0) or described


def _linear(tree: Tree, node: Element | str, depth: int) -> str:
    if isinstance(node, str):
        return one_line(node.translate(_INVISIBLE))
    if node.name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if depth > _DEEPEST:
        return one_line(tree.text(node))
    children = [child for child in tree.children(node) if isinstance(child, Element) or child.strip()]
    parts = [_linear(tree, child, depth + 1) for child in children]
    match node.name, parts:
        case "mo", ["-"]:
            return "−"
        case "mo", ["⋅" | "·" | "∗" | "*"]:
            return "×"
        case "mfrac", [above, below] if not re.fullmatch(r"0[a-z]*", node.get("linethickness")):
            if above.isdecimal() and below.isdecimal():
                return f"{above}⁄{below}"
            return f"{_grouped(above)} ÷ {_grouped(below)}"
        case "msup", [base, exponent]:
            return _power(_grouped(base), exponent)
        case "msubsup", [base, index, exponent] if base.isalnum():
            return _power(f"({base} {index})", exponent)
        case "msqrt", _:
            return f"√{_grouped(' '.join(parts))}"
        case "mroot", [base, index]:
            sign = {"2": "√", "3": "∛", "4": "∜"}.get(index)
            return sign + _grouped(base) if sign else _power(_grouped(base), f"1 ÷ {index}")
        case "mfenced", _:
            return f"({', '.join(parts)})"
        case "mtable" | "mtr", _:
            return ("; " if node.name == "mtable" else ", ").join(filter(None, parts))
    return " ".join(filter(None, parts))


def _power(base: str, exponent: str) -> str:
    if not any(map(str.isalnum, exponent)):  # a prime or a degree
        return base + exponent.replace("∘", "°")
    if _INTEGER.fullmatch(digits := exponent.replace("− ", "−")) and len(base) < 4:
        return base + digits.translate(_RAISE)
    return f"{base}^{_grouped(digits)}"


def _grouped(text: str) -> str:
    return f"({text})" if " " in text and not (text[0] == "(" and text[-1] == ")") else text
