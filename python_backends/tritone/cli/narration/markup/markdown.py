"""Markdown, by way of HTML. It departs from CommonMark wherever that would drop words."""

import re
from collections import defaultdict

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from tritone.cli.narration.document import PAUSE, Document, language_code
from tritone.cli.narration.layout import apparatus
from tritone.cli.narration.layout.blocks import LeftOut, check_count
from tritone.cli.narration.markup import front_matter, tree
from tritone.cli.narration.markup.page import read_html
from tritone_client.errors import InvalidArgument

_DEEPEST = 24  # lists and quotations inside each other; a list counts twice
_SIGNS = "\n*_`[<>|~&\\"
_NOTE = "\1"
_NOTE_LABEL = re.compile(r"^( {0,3})\[\^[^\[\]\s]++\]:[ \t]*+", re.M)
_REASONING = re.compile(r"\s*+<(think|thinking)>(?! ).*?</\1>", re.S)  # opens a language model's saved answer
_END_TAG = re.compile(r"</([a-zA-Z][\w:.-]*+)|(-->)")
_UNSEEN = {"script", "style", "title", "template", "textarea", "nav", "svg", "math", "case", "pre"}
_NAMED_IF_BARE = (_UNSEEN | tree.VOID) - {"math", "br", "wbr", "break"}
_LINK_TARGET = re.compile(r"\[[^\]]*+\]:\s*+(?:$|<|\S*?[/#]|\S*?[.:@]\w)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: \t]++")
_CELL_EDGE = re.compile(r"(?<!\\)\|")


def read_markdown(text: str) -> Document:
    check_count(sum(map(text.count, _SIGNS)), "lines and Markdown signs")
    left_out = LeftOut()
    fields, text = front_matter.split(text.replace(_NOTE, ""))
    left_out["Front matter fields"] += len(fields.keys() - {"title", "author", "lang", "language"})
    if reasoning := _REASONING.match(text):
        left_out["Words of a language model's reasoning"] += len(reasoning[0].split())
        text = "\n" * reasoning[0].count("\n") + text[reasoning.end() :]
    text = _NOTE_LABEL.sub(rf"\1- {_NOTE}", apparatus.without_line_numbers(text, left_out))
    parser = _parser()
    last_ends = {(found[1] or found[2]).lower(): found.start() for found in _END_TAG.finditer(text)}
    tokens = parser.parse(text, {"last_ends": last_ends})
    for at, token in enumerate(tokens):
        if token.type == "list_item_open" and (words := tokens[min(at + 2, len(tokens) - 1)]).children:
            if words.content.startswith(_NOTE):
                token.attrs["role"] = "doc-footnote"
            elif token.info:  # the HTML would drop the number
                words.children.insert(0, Token("text", "", 0, content=f"{token.info}{token.markup} "))
        elif token.type == "fence" and token.map and token.level == 0:
            first, end = token.map
            if token.content.strip() and len(token.content.removesuffix("\n").split("\n")) == end - first - 1:
                raise InvalidArgument(f"the code block that line {first + 1} opens is never closed")
        elif token.children:
            _mend_inline(token.children)
    found = read_html(parser.renderer.render(tokens, parser.options, {}), left_out)
    found.title, found.author = fields.get("title") or found.title, fields.get("author") or found.author
    found.language = language_code(fields.get("lang") or fields.get("language", "")) or found.language
    return found


def _parser() -> MarkdownIt:
    # People indent prose more often than they write code without fences.
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST + 4}).enable("strikethrough").disable("code")
    rules = parser.block.ruler
    rules.at("html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]})
    rules.at("reference", _reference)
    rules.before("fence", "too_deep", _too_deep)
    rules.before("fence", "rows", _table, {"alt": ["paragraph", "reference"]})
    return parser


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops all that follows its deepest level, so just before that, everything is prose."""
    return state.level >= _DEEPEST and rules_block.paragraph(state, start, end, silent)


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that begins with a tag's name, as in "<script> tags run code", is prose."""
    line, last_ends = _line(state, start), state.env["last_ends"]
    if line.startswith("<!--"):
        is_html = last_ends.get("-->", -1) > state.bMarks[start]
    elif (tag := tree.TAG.match(line)) and not tag[1] and (name := tag[2].lower()) not in tree.VOID:
        rest = line[tag.end() :]
        is_prose = (
            not tag[3] and rest[:1] in tuple(" ,.:") and rest.strip() and not rest.rstrip().endswith(">")
        )
        is_html = not is_prose and last_ends.get(name, -1) > state.bMarks[start]
    else:
        is_html = tag is not None
    return is_html and rules_block.html_block(state, start, end, silent)


def _reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line such as "[Ann]: Yes." defines no link."""
    return bool(_LINK_TARGET.match(_line(state, start))) and rules_block.reference(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser's own rule drops a row's extra cells, and can make thousands of missing ones."""
    if (
        start + 1 >= end
        or "|" not in _line(state, start)
        or not _TABLE_RULE.fullmatch(_line(state, start + 1))
    ):
        return False
    if silent:
        return True
    at = start
    while at < end and state.sCount[at] >= state.blkIndent and "|" in (line := _line(state, at)):
        if at != start + 1:
            state.push("tr_open", "tr", 1)
            for cell in filter(None, map(str.strip, _CELL_EDGE.split(line))):
                state.push("td_open", "td", 1)
                token = state.push("inline", "", 0)
                token.content, token.children = cell, []
                state.push("td_close", "td", -1)
            state.push("tr_close", "tr", -1)
        at += 1
    state.line = at
    return at > start


def _mend_inline(tokens: list[Token]) -> None:
    """A tag that the prose names becomes text. Links lose their addresses, which a reference can repeat."""
    unclosed: dict[str, list[Token]] = defaultdict(list)
    for token in tokens:
        if token.type == "link_open":
            token.attrs = {"href": href[:100]} if (href := str(token.attrs["href"])).startswith("#") else {}
        elif token.type == "image":
            token.attrs = {"alt": ""}
        elif token.type == "html_inline" and not token.content.startswith("<!--"):
            tag = tree.TAG.match(token.content)
            name = tag[2].lower() if tag else ""
            if not tag or (name == "break" and not (tag[1] or PAUSE.match(token.content))):
                token.type = "text"
            elif tag[1]:
                if unclosed[name]:
                    unclosed[name].pop()
                elif name not in tree.BLOCKS | tree.VOID:
                    token.type = "text"
            elif name in _NAMED_IF_BARE and not tag[3]:
                token.type = "text"
            elif name not in tree.VOID and not tag[3].endswith("/"):
                unclosed[name].append(token)
    for name, opened in unclosed.items():
        for token in opened:
            if name in _UNSEEN or "=" not in token.content:
                token.type = "text"
