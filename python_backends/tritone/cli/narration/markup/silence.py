"""The elements that are not read, and what to call them when saying so."""

import re

from tritone.cli.narration.markup.styles import Styles
from tritone.cli.narration.markup.tree import BLOCKS, Element, Tree

UNSEEN = ""  # no reader sees it, so it is not worth a message
HIDDEN, NOTE_MARK, PICTURE, PAGE = "Words of hidden text", "Note marks", "Pictures", "Page numbers"
CONTENTS = "Contents lists"

_BY_NAME = {
    **dict.fromkeys(["title", "script", "style", "template", "rp", "case"], UNSEEN),
    "rt": "Ruby readings",
    "nav": CONTENTS,
    "svg": PICTURE,
}
_WORDS = re.compile(r"^(?!.*\d).*[^\W\divx]{3}")
_PAGE_CLASS = re.compile(
    r"\b(?:page|pg|seite|folio|pb)[-_]?(?:n[or]|num(?:ber)?|break|mark(?:er)?|n?zahl)?\b", re.I
)
_LINE_CLASS = re.compile(r"\b(?:line|l|verse?|v|zeile)[-_]?(?:n[or]?|num(?:ber)?|nummer)\b", re.I)
_NOTE_CLASS = re.compile(r"note|\bfn|backlink|\breference\b", re.I)
_NUMBER = re.compile(r"\W{0,3}(?:[^\W\d_]{1,9}\.? ?)??(?:\d{1,5}[a-z]?|\b[ivxlcdm]{1,8})\W{0,3}", re.I)
_NOTE_SIGN = re.compile(r"[\[({]?\s?(?:\d{1,4}|[a-zA-Z]|[ivx]{2,5}|[*†‡§]{1,3}|[⁰¹²³⁴-⁹]{1,3})\s?[\])}]?\.?")
_BACKLINK = re.compile(
    r"[↩↵↑⤴⏎^¶\ufe0e\ufe0f]+|[\[(]?(?:back|return|zurück|retour|volver)(?: to text)?[\])]?", re.I
)
_WAY_BACK = re.compile(
    r"[\[(↑^ ]*+(?:(?:back|return|go|zurück|retour) (?:to|zum|au|à la) (?:the )?)?"
    r"(?:to top|top(?: of page)?|toc|(?:table of )?contents|inhalt(?:sverzeichnis)?|inhoud|sommaire"
    r"|table des matières|[ií]ndice)[\])↑. ]*+",
    re.I,
)


def reason(tree: Tree, element: Element, styles: Styles, in_note: bool) -> str | None:
    """None if it is read. One that is never closed is read, since it would hide the rest of the page."""
    if not element.is_closed:
        return None
    if element.name in _BY_NAME:
        return _BY_NAME[element.name]
    if element.name == "pre" and _is_code(tree, element):
        return "Code blocks"
    if not element.attributes:
        return HIDDEN if styles.hides(element) else None
    roles, classes, text = element.roles, element.get("class"), tree.short_text(element)
    if "toc" in roles:
        return CONTENTS
    if roles & {"backlink", "referrer"} and text is not None:
        return NOTE_MARK
    if "noteref" in roles and text is not None and not _WORDS.search(text):  # or the note is about these
        return NOTE_MARK
    if element.name == "a" and _leads_back(tree, element):
        return "Backlinks"
    if "pagebreak" in roles and text is not None:
        return PAGE if text else None
    if text and _NUMBER.fullmatch(text) and not element.name.startswith("h"):
        if _PAGE_CLASS.search(classes):
            return PAGE
        if _LINE_CLASS.search(classes):
            return "Line numbers"
    if text and element.name not in BLOCKS and _is_note_sign(tree, element, text, in_note):
        return NOTE_MARK
    return HIDDEN if styles.hides(element) else None


def _leads_back(tree: Tree, link: Element) -> bool:
    """Whether it is such as "Back to contents", and no part of a sentence."""
    href, text = link.get("href"), tree.short_text(link, 40)
    if not (href and ":" not in href and text and _WAY_BACK.fullmatch(text)):
        return False
    around = tree.nodes[max(link.start - 1, 0)], tree.nodes[min(link.end + 1, len(tree.nodes) - 1)]
    words = any(isinstance(node, str) and node.strip(" \t\n\xa0[]()|") for node in around)
    is_styled = any(isinstance(node, Element) and node.name in ("i", "b", "em", "strong") for node in around)
    return text == "ToC" or not (words or is_styled)


def _is_code(tree: Tree, pre: Element) -> bool:
    children = [child for child in tree.children(pre) if isinstance(child, Element) or child.strip()]
    tags = {child.name if isinstance(child, Element) else "" for child in children}
    return "code" in tags and "" not in tags


def _is_note_sign(tree: Tree, element: Element, text: str, in_note: bool) -> bool:
    """EPUB 2 and most HTML have no roles for these."""
    is_link = element.name == "a" and "#" in element.get("href")
    if is_link and _BACKLINK.fullmatch(text) and (in_note or not text.isalpha()):
        return True
    if not _NOTE_SIGN.fullmatch(text):
        return False
    if _NOTE_CLASS.search(element.get("class")) or (in_note and element.get("class") == "label"):
        return True
    around = tree.nodes[max(element.start - 1, 0)], tree.nodes[element.start + 1]
    is_raised = any(isinstance(node, Element) and node.name == "sup" for node in around)
    is_named = _NOTE_CLASS.search(element.get("href").rpartition("#")[2])
    is_plain = text.rstrip(".").isalnum()
    return is_link and bool(is_raised or is_named or not is_plain or (in_note and text[0].isdecimal()))
