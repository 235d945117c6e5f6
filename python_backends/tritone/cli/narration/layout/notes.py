"""Notes, and the marks that point to them, where only their characters tell them from prose."""

import itertools
import re

from tritone.cli.narration.document import has_words
from tritone.cli.narration.layout.blocks import Block, LeftOut

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LEVEL = str.maketrans(_RAISED, "0123456789")
_SIGN = (
    r"[\[{［〔【](?P<bracketed>(?:[注註] ?)?\d{1,3}|[A-Za-z]|[*†‡]{1,3}|\^[^\[\]\s]{1,40})[\]}］〕】]"
    rf"|(?P<raised>[{_RAISED}]++)"
    r"|(?P<bare>[①-⑳†‡]|\*{1,3}+|\(\d{1,3}\))"  # these have other uses, so they need a note to point to
)
_MARK = re.compile(rf"(?P<space> ?)(?:{_SIGN})")
_LABEL = re.compile(rf"(?:{_SIGN})(?:[.:]?\s++|(?<=[］〕】①-⑳])|(?=[\u3040-\u9fff]))")
_FOOTNOTE = "footnote|note|fußnote|fussnote|anmerkung|voetnoot|nota|przypis|примечание|сноска"
_BRACKETED_NOTE = re.compile(rf"\*?\[(?:{_FOOTNOTE})(?: (\w{{1,4}}))? ?:\s*+", re.I)
_HEADING = re.compile(
    r"(?:(?:foot|end)?notes?|anmerkungen|fu(?:ß|ss)noten|(?:voet)?noten|notas|przypisy|poznámky|jegyzetek"
    r"|notlar|примечания|сноски|注释|脚注|注|각주)[.:]?",
    re.I,
)
# An exponent follows a number, a variable, a bracket or a unit. A mark follows a word or a sentence.
_WORD_END = re.compile(
    r"(?:[^\W\d_]{3}(?<!\bsin)(?<!\bcos)(?<!\btan)(?<!\blog)|[\u3040-\u9fff\uac00-\ud7a3]|[.,;:!?\"'”’»«“。，！？])$"
)
_SHORT_WORD_OR_YEAR = re.compile(r"(?:[^\W\d_]{2}|\b(?:1[1-9]|20)\d\d)$")
_MEASURE = re.compile(r"\d ?[^\W\d_]+$")
_LONGEST_NOTE = 30  # paragraphs


def mark(blocks: list[Block], left_out: LeftOut) -> None:
    """Sets `is_note`, and takes out the notes' labels and the marks."""
    written = [block for block in blocks if block.text]
    labels = _find_notes(written, left_out)

    def without(found: re.Match[str]) -> str:
        if not _is_mark(found, labels):
            return found[0]
        left_out["Note marks"] += 1
        following = found.string[found.end() : found.end() + 1]
        return " " if following.isalnum() and following < "\u3000" else ""

    for block in written:
        block.text = _MARK.sub(without, block.text).strip()
    for block, following in itertools.pairwise(written):
        block.is_note |= following.is_note and _HEADING.fullmatch(block.text) is not None


def _find_notes(blocks: list[Block], left_out: LeftOut) -> set[str]:
    labels: set[str] = set()
    pointed: set[str] = set()
    for at, block in enumerate(blocks):
        if opening := _BRACKETED_NOTE.match(block.text):
            labels.add(opening[1] or "")
            _mark_to_bracket(blocks[at : at + _LONGEST_NOTE], opening.end())
        elif (label := _LABEL.match(block.text)) and not block.level:
            name = _name(label)
            if not has_words(block.text[label.end() :]):
                continue
            if name in pointed or name[0] == "^" or block.is_note:
                lines = block.text.split("\n")  # notes may follow each other with no blank line
                found = [_LABEL.match(line) for line in lines]
                labels.update(_name(each) for each in found if each)
                cut = (line[each.end() if each else 0 :] for line, each in zip(lines, found, strict=True))
                block.text, block.is_note = "\n".join(cut), True
            elif name.isdecimal() and label["raised"]:  # a verse's
                block.text = block.text[label.end() :]
                left_out["Line numbers"] += 1
        pointed.update(_name(each) for each in _MARK.finditer(block.text) if _could_point(each))
    return labels


def _mark_to_bracket(blocks: list[Block], label_end: int) -> None:
    """A note such as `[Footnote 1: …]` can have several paragraphs."""
    blocks[0].text, blocks[0].is_note, depth = blocks[0].text[label_end:], True, 1
    for at, block in enumerate(blocks):
        if at and _BRACKETED_NOTE.match(block.text):
            return
        if (depth := depth + block.text.count("[") - block.text.count("]")) <= 0:
            for each in blocks[: at + 1]:
                each.is_note = True
            block.text = block.text.removesuffix("]")
            return


def _name(sign: re.Match[str]) -> str:
    return sign["bracketed"] or sign["bare"] or sign["raised"].translate(_LEVEL)


def _could_point(found: re.Match[str]) -> bool:
    """A bare sign must end a word. A star must also be the only one, or it closes emphasis."""
    if not found["bare"]:
        return True
    text, start = found.string, found.start()
    is_emphasis = "*" in found[0] and (text.find("*", found.end()) >= 0 or text.find("*") < start)
    return start > 0 and not (found["space"] or text[start - 1] == "\n" or is_emphasis)


def _is_mark(found: re.Match[str], labels: set[str]) -> bool:
    name, start = _name(found), found.start()
    before, after = found.string[max(start - 16, 0) : start], found.string[found.end() : found.end() + 1]
    if found["bare"]:
        return name in labels and _could_point(found)
    if found["raised"]:
        if found["space"] or after in ("/", "⁄") or (name in ("2", "3") and _MEASURE.search(before)):
            return False
        is_likely = name in labels or (name not in ("2", "3") and not before[-1:].isdecimal())
        return bool(_WORD_END.search(before) or (is_likely and _SHORT_WORD_OR_YEAR.search(before)))
    if name in labels and name[0] == "^":
        return True
    if after == "(":  # a link in Markdown
        return False
    if name.isalpha():  # editors put letters in brackets too, as in "[T]he"
        return name in labels and not after.isalpha()
    return name in labels or (found[0][-1] != "}" and bool(before))
