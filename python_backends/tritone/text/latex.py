"""A LaTeX formula in the plain signs that people write, which every language's rules can read."""

import re

_SIGNS = {"times": "×", "cdot": "×", "ast": "×", "div": "÷", "pm": "±", "approx": "≈", "sim": "~"}
_SIGNS |= {"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "lt": "<", "gt": ">", "ne": "≠", "neq": "≠"}
_SIGNS |= {"to": "→", "rightarrow": "→", "Rightarrow": "⇒", "implies": "⇒", "infty": "∞", "int": "integral"}
_SIGNS |= dict.fromkeys(("dots", "ldots", "cdots"), "…")
_LAYOUT = re.compile(
    r"\\(?:(?:begin|end|label)\{[^{}]*+\}|[,;:! ]|(?:left|right|[Bb]igg?[lr]?|q?quad|displaystyle|limits"
    r"|boxed|text(?:bf|it|rm)?|math(?:rm|bf|it|bb|cal|sf)|operatorname|mbox)(?![A-Za-z]))|(?<!\\)&|~"
)
_GROUP = r"\s*+(?:\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}|([A-Za-z0-9]))"
_FRACTION = re.compile(rf"\\[dtc]?frac{_GROUP}{_GROUP}")
_ROOT = re.compile(rf"\\sqrt(?:\[([34])\])?{_GROUP}")
_DEGREES = re.compile(r"\^\s*+(?:\\circ|\{\\circ\})")
_POWER = re.compile(r"\^(?:\{(-?[0-9]+)\}|([0-9]+))")
_RAISED = str.maketrans("-−0123456789", "⁻⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_COMMAND = re.compile(r"\\([A-Za-z]+|.)", re.S)
_OPERATOR = re.compile(r"[<>]=?|[=+×÷±≈≤≥≠]|-(?= ?[\w(√])")
_FACTOR = re.compile(r"(?<=[0-9])(?:([dghlmst])|([a-z]))(?![A-Za-z])")  # the first kind would pass for units
_SLASH = re.compile(r"(?<![0-9])/|/(?![0-9])")
_BOUNDS = re.compile(rf"(\\(?:sum|prod|int))(?:\\limits)?_{_GROUP}\^{_GROUP}")
_NESTING = 3

_FORMULA_SIGN = re.compile(r"\\[A-Za-z]|[=^_]")
_WORDS = re.compile(r"[^\W\d_]{2}[,;:]?\s|\s[^\W\d_]{2}|[^\0-\u03ff\u2000-\u2bff]|^[0-9.,]++[-–/,;]$")


def is_formula(text: str) -> bool:
    """Whether what stands between two dollar signs is mathematics, and not the prose between two prices."""
    return any(map(str.isalnum, text)) and bool(_FORMULA_SIGN.search(text) or not _WORDS.search(text))


def plain(formula: str) -> str:
    """A command that has no sign is read by its name, as `\\alpha` and `\\sin` are."""
    text = _FACTOR.sub(lambda match: f"×{match[1]}" if match[1] else f" {match[2]}", formula)
    text = _BOUNDS.sub(r"\1, \2\3 … \4\5, ", text)
    if "\\text" not in text and "\\mathrm" not in text:  # which set units, such as km/h
        text = _SLASH.sub("÷", text)
    text = _DEGREES.sub("°", _LAYOUT.sub(" ", text.replace("\\\\", ", ").replace("{,}", ",")))
    for _ in range(_NESTING):
        text = _ROOT.sub(_root, _FRACTION.sub(_fraction, text))
    text = _POWER.sub(lambda match: raised(match[1] or match[2]), text)
    text = _COMMAND.sub(_command, text).replace("*", "×")
    text = re.sub(r"\^\{([^{}]*+)\}", lambda match: f"^{_bracketed(match[1])}", text)
    text = _OPERATOR.sub(lambda match: f" {match[0].replace('-', '−')} ", re.sub("[{}_]", " ", text))
    return " ".join(text.split())


def raised(exponent: str) -> str:
    return exponent.translate(_RAISED)


def _command(match: re.Match[str]) -> str:
    return f" {_SIGNS.get(match[1], match[1])} " if match[1].isalpha() else match[1]


def _fraction(match: re.Match[str]) -> str:
    above, below = (match[1] or match[2] or "").strip(), (match[3] or match[4] or "").strip()
    if above.isdigit() and below.isdigit():
        return f" {above}/{below} "
    return f" {_bracketed(above)} ÷ {_bracketed(below)} "


def _root(match: re.Match[str]) -> str:
    sign = {"3": "∛", "4": "∜"}.get(match[1], "√")
    return f" {sign}{_bracketed(match[2] or match[3] or '')} "


def _bracketed(term: str) -> str:
    return term if term.replace(".", "").isalnum() else f"({term})"
