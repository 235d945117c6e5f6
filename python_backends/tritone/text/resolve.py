"""Deciding what in a text is markup and what only looks like it.

What comes out has no tags but those that Tritone honours. Reasoning and citations are gone, formulas are
plain signs, and code and prose that looks like a tag are escaped. Each choice depends on the words nearby,
so a text that comes a clause at a time is resolved as the whole would be.
"""

import re
from collections.abc import Iterator

from tritone.text import latex
from tritone.text.characters import CLOSERS
from tritone.text.tags import NAME, STYLING, TAG, OpenElements, Tag

HONOURED = {*STYLING, "break", "sub", "say-as"}
_REMOVED = "<mark/>"  # SSML's tag that says nothing. It keeps a line of markup from becoming a blank line.

# Nothing inside these is spoken.
_REASONING = {"think", "thinking", "thought", "reasoning", "scratchpad"}
_REASONING |= {"tool_call", "tool_calls", "tool_use", "function_call", "function_calls"}
_REASONING_TOKENS = {"[THINK]": "[/THINK]", "<|channel|>analysis": "<|end|>"}  # Mistral's and OpenAI's
_REASONING_TOKEN = re.compile("|".join(map(re.escape, _REASONING_TOKENS)))
_ANSWER_BEGINS = re.compile(r"^</think>[ \t\r]*+$", re.M)
_NOTES = {"desc", "metadata"}
_PARAGRAPHS = {"h1", "h2", "h3", "h4", "h5", "h6", "li", "blockquote"}
# These are tags even in the middle of a sentence, with nothing to close them.
_UNPAIRED = {*HONOURED, *_PARAGRAPHS, "br", "hr", "wbr", "unk", "pad", "eos", "pause", "silence", "breath"}
_UNPAIRED |= {"laugh", "laughs", "chuckle", "giggle", "sigh", "cough", "sniffle", "groan", "yawn", "gasp"}
# These may stand inside a word.
_INLINE = {"a", "b", "code", "del", "em", "i", "kbd", "mark", "small", "span", "strong", "sup", "u", "wbr"}
_INLINE |= {"emphasis", "phoneme", "bookmark"}

_SIGN = re.compile("[<`~$\\\\[【\ue200]|:contentReference|[¹²³⁴-⁹]")
_ESCAPES = {ord(sign): f"&#{ord(sign)};" for sign in "<>[$\\`"}
_FENCE = r"(?<![`~])(?P<fence>`{3,}+|~{3,}+)"
_OPENING_FENCE = re.compile(rf"{_FENCE} ?[\w+#.-]*+[ \t\r]*+$", re.M)
_CLOSING_FENCE = re.compile(rf"^[ \t]*+{_FENCE}[ \t\r]*+$", re.M)
_TICKS = r"(?<![`\\A-Za-z])(?P<ticks>`{1,3}+)(?!`)"
_CODE = re.compile(
    rf"{_TICKS}(?P<code>[^\n]{{1,300}}?)(?<!`)(?P=ticks)(?!`)"
    r"|<!\[CDATA\[(?P<data>(?:(?!<!\[)[\s\S]){0,2000}?)\]\]>"
)
_IN_LINE = r"(?:\\.|(?![.!?]\s)[^$\n\\])"  # a formula between single dollars stays within its sentence
_DOLLAR = r"(?<![A-Za-z0-9$\\])\$(?![\s$])"
_SPACED_DOLLAR = r"(?<![A-Za-z0-9$\\])(?<![0-9]\s)\$ "
_BRACES = r"\{(?:[^{}]|\{[^{}]{0,100}+\}){1,200}+\}"
_BEGIN = r"\\begin\{(?:equation|align|gather)\*?\}"
_FORMULA = re.compile(
    rf"\$\$([^$]{{1,1000}}+)\$\$|{_DOLLAR}({_IN_LINE}{{1,300}}+)(?<!\s)\$(?![0-9]|(?!th\b)[A-Za-z])"
    rf"|{_SPACED_DOLLAR}((?=[^$\n]{{0,40}}[\\=^_]){_IN_LINE}{{1,300}}+(?<= )|[A-Za-z] )\$(?![0-9])"
    rf"|(\\(?:boxed|[dt]?frac|sqrt|text(?:bf|it)?)(?:{_BRACES}){{1,2}}+)"
    rf"|{_BEGIN}((?:(?!\\(?:begin|end)\{{)[\s\S]){{1,1000}}+)\\end\{{[a-z*]++\}}"
    r"|\\\(((?:(?!\\[()])[^\n]){1,300}+)\\\)|\\\[((?:(?!\\[][])[\s\S]){1,1000}+)\\\]"
)
_SILENT = re.compile(
    r"<!--(?:(?!<!--)[\s\S]){0,2000}?-->|<\?xml[^<>]*+>|<!(?i:doctype)[^<>]*+>"
    r"|<[|｜][^<>\s]{1,40}(?<=[|｜])>(?:(?:assistant|user|system|final)(?=\n|<\|))?"
)
_RAISED = re.compile(r"<sup>([-−]?[0-9]{1,9})</sup>")
_NOTE_MARK = re.compile(  # a raised number beside the punctuation that follows a word
    rf"(?<=[^\W\d_][.,;:!?。，{CLOSERS}])(?<![A-Za-z][)\]])"
    r"(?:[¹²³⁰⁴-⁹]++(?:,[¹²³⁰⁴-⁹]++)*+|<sup>[0-9, ]{1,20}</sup>)(?![A-Z/⁄])"
    r"|(?<=[^\W\d_]{4})(?:[¹⁴-⁹][¹²³⁰⁴-⁹]?|<sup>[14-9][0-9]?</sup>)(?=[.,;])"
)
_NUMBERS = r"[1-9][0-9]{0,2}(?:(?:, ?|[-–])[1-9][0-9]{0,2}){0,9}"
_TARGET = r"(?:\([^()\s]{1,500}+\))"
CITATION = rf"\[{_NUMBERS}\]"
_NUMBERED = re.compile(rf"(?<!\])(?:\[\[{_NUMBERS}\]\]{_TARGET}?|{CITATION}{_TARGET}?)++")
_NAMED = re.compile(
    r"【[0-9:]{1,12}(?:†[^【】\n]{0,200})?】|\ue200[^\ue200\ue201]{0,400}+\ue201"
    r"|:contentReference\[oaicite:[0-9]{1,4}\](?:\{index=[0-9]{1,4}\})?"
    r"|\[(?:citation needed|cite_start|/?INST|/THINK|[0-9:]{1,12}†[^\[\]\n]{0,200}+"
    r"|(?i:cite|citation|oaicite|source|doc|document|ref|web)s?[: _]{0,2}[0-9][0-9, ]{0,40})\]"
)
# After these, numbers in brackets are part of the sentence: "press [1]", "x[1]", "the interval [1, 5]".
_NEEDS_NUMBER = re.compile(
    r"(?:(?:^|\n)[-*]?|(?<![\w'’])[A-Za-z]|[=:∈(] ?|\b(?i:press|dial|option|choose|select|enter|type|step"
    r"|is|are|was|be|of|in|on|to|and|or|see|like|interval|range|list|array|vector|returns|gives) )\Z"
)
_NEEDS_NO_SPACE = re.compile(r"[.,;:!?](?!\w)|[\s。，、)”]|\Z")
_IS_NAMED = re.compile(r" (?:tag|element|block|token)s?\b")
_WORD_BEFORE = re.compile(r"(?:[\w,] ?|[(\"'“‘])\Z")
# Beside these, so is a tag's name: "press <Enter>", "List<String>", "<name> is required".
_NEEDS_NAME = re.compile(
    r"(?:[A-Za-z(\"'“‘]|\b(?i:the|an?|your|press|hit|click|type|enter|write|use|add|replace|dear|called|named"
    r"|is|are|with|of|in|to|for|as|like|between|and|or) )\Z"
)
_VERB_AFTER = re.compile(r" (?:is|are|means|stands)\b")
_CLOSING_TAG = re.compile(rf"</({NAME})\s*+>")

_WHOLE = "(?:sub|say-as|desc|metadata)"  # elements that mean something else if they are never closed
_COMPLETE = re.compile(
    "|".join(each.pattern for each in (_CODE, _FORMULA, _SILENT))
    + rf"|<{_WHOLE}\b(?:(?!<{_WHOLE}\b)[\s\S])*?</{_WHOLE}>"
)
_UNFINISHED = re.compile(
    rf"(?:<(?:/?{NAME}(?:\s++{NAME}(?:\s*+=[^<>]*+)?)?|\?[^<>]*+)"
    rf"|(?:<!--|<!\[CDATA\[)(?:(?!<!)[\s\S])*+|<{_WHOLE}\b(?!> [a-z])[\s\S]{{0,400}}+"
    rf"|\[[^\[\]]{{0,200}}+(?:\]\([^()]{{0,500}}+)?|【[0-9][^【】]{{0,200}}+|{_TICKS}[^\n`]{{1,300}}+"
    rf"|(?:\$\$|\\[(\[])(?=[^$]{{0,40}}[\\=^_])[^$]{{0,1000}}+"
    rf"|{_BEGIN}[\s\S]{{0,1000}}+|{_SPACED_DOLLAR}(?=[^$\n]{{0,40}}[\\=^_]){_IN_LINE}{{1,300}}+(?<![.!?])"
    rf"|{_DOLLAR}(?=[^0-9]|[^$\n]{{0,40}}[\\=^_]){_IN_LINE}{{1,300}}+(?<![.!?]))\Z"
)


def as_text(text: str) -> str:
    """With entities in place of the signs that could open markup."""
    return text.translate(_ESCAPES)


def answer(text: str) -> str:
    """Without the reasoning whose <think> was in the model's prompt, and so has only its closing tag."""
    end = _ANSWER_BEGINS.search(text) if "</think>" in text else None
    if not end or any(text.find(sign, 0, end.start()) >= 0 for sign in ("<think>", "<speak")):
        return text
    return text if text.count("```", 0, end.start()) % 2 else text[end.end() :]


def is_unfinished(text: str) -> bool:
    """Whether the text stops inside something that must be seen whole, such as a tag or a formula."""
    return bool(_SIGN.search(text) and _UNFINISHED.search(_COMPLETE.sub(" ", text)))


class Resolver:
    """Takes a whole text, or its clauses in turn."""

    def __init__(self) -> None:
        self.elements = OpenElements()
        self._hidden = self._fence = ""  # what opened the silent element or the code that is still open
        self._last_closed: dict[str, int] | None = None  # where in this text each name is last closed

    @property
    def hides(self) -> bool:
        """Whether the text so far ends inside something that is not spoken."""
        return bool(self._hidden)

    def reopened(self) -> str:
        """The markup that puts another text where the text so far has ended."""
        return self.elements.reopened() + (f"\n{self._fence}\n" if self._fence else self._hidden)

    def resolve(self, text: str) -> str:
        return "".join(self.pieces(text))

    def pieces(self, text: str) -> Iterator[str]:
        """The resolved text, as far as each piece of markup in turn."""
        at, self._last_closed = 0, None
        while at < len(text):
            before = ""
            if self._hidden or self._fence:
                piece, at = self._hidden_text(text, at) if self._hidden else self._fenced_text(text, at)
            elif sign := _SIGN.search(text, at):
                before, (piece, at) = text[at : sign.start()], self._construct(text, sign.start())
                if piece in ("", _REMOVED) and _NEEDS_NO_SPACE.match(text, at):
                    before = before.removesuffix(" ")
            else:
                piece, at = text[at:], len(text)
            yield before + piece

    def _hidden_text(self, text: str, at: int) -> tuple[str, int]:
        token = _REASONING_TOKENS.get(self._hidden)
        pattern = re.escape(token) if token else rf"(?i)</{self._hidden[1:-1]}\s*+>"
        if not (closing := re.compile(pattern).search(text, at)):
            return "", len(text)
        self._hidden = ""
        return " ", closing.end()

    def _fenced_text(self, text: str, at: int) -> tuple[str, int]:
        for closing in _CLOSING_FENCE.finditer(text, at):
            if closing["fence"].startswith(self._fence):
                self._fence = ""
                return as_text(text[at : closing.start()]) + "\n", closing.end()
        return as_text(text[at:]), len(text)

    def _construct(self, text: str, at: int) -> tuple[str, int]:
        """What stands for the markup that may begin here, and where that ends."""
        sign = text[at]
        if sign in "`~" and (match := _OPENING_FENCE.match(text, at)) and _opens_line(text, at):
            self._fence = match["fence"]
            return "\n", match.end()
        if sign in "`<" and (match := _CODE.match(text, at)):
            return as_text(match["code"] or match["data"]), match.end()
        if match := _REASONING_TOKEN.match(text, at):
            self._hidden = match[0]
            return _REMOVED, match.end()
        if match := _NOTE_MARK.match(text, at):
            return "", match.end()
        if sign == "<":
            if match := _RAISED.match(text, at):
                return latex.raised(match[1]), match.end()
            if match := TAG.match(text, at):
                return self._tag(match), match.end()
            if match := _SILENT.match(text, at):
                return _removed(match, " "), match.end()
        elif sign in "$\\":
            if (match := _FORMULA.match(text, at)) and latex.is_formula(formula := "".join(match.groups(""))):
                return as_text(latex.plain(formula)), match.end()
            if sign == "\\" and text[at + 1 : at + 2] in ("<", ">", "[", "$", "`"):
                return as_text(text[at + 1]), at + 2
        elif match := _NAMED.match(text, at):
            return "", match.end()
        elif match := _NUMBERED.match(text, at):
            needed = _NEEDS_NUMBER.search(text, max(at - 12, 0), at) or text.startswith(" =", match.end())
            return match[0] if needed else "", match.end()
        return sign, at + 1

    def _tag(self, match: re.Match[str]) -> str:
        tag = Tag.of(match)
        if "speak" not in self.elements and self._is_prose(tag, match):
            return as_text(match[0])
        if tag.name in STYLING:
            self.elements.take(tag)
        if tag.name in HONOURED:
            return match[0]
        if tag.opens and (tag.name in _REASONING or (tag.name in _NOTES and self._will_close(tag, match))):
            self._hidden = f"<{tag.name}>"
            return _REMOVED
        if tag.name in _PARAGRAPHS or tag.name == "br":
            return "\n" if tag.name == "br" else "\n\n"
        return _removed(match, "" if tag.name in _INLINE else " ")

    def _is_prose(self, tag: Tag, match: re.Match[str]) -> bool:
        """As in "Use the <script> tag", "Press <Enter>." and "a List<String> of names"."""
        text, (start, end) = match.string, match.span()
        follows_word = _WORD_BEFORE.search(text, max(start - 2, 0), start)
        stands_alone = text[start - 1] == " " if follows_word else tag.opens and not tag.rest
        if stands_alone and _IS_NAMED.match(text, end):
            return True
        if tag.closes or tag.rest or tag.name in _UNPAIRED or self._will_close(tag, match):
            return False
        if text[end : end + 1].isalnum():
            return False
        if tag.name in _REASONING:  # a wrong guess would silence the rest of the text
            return bool(follows_word)
        return bool(_NEEDS_NAME.search(text, max(start - 12, 0), start) or _VERB_AFTER.match(text, end))

    def _will_close(self, tag: Tag, match: re.Match[str]) -> bool:
        if self._last_closed is None:
            self._last_closed = {
                closing[1].lower(): closing.start()
                for closing in _CLOSING_TAG.finditer(match.string)
                if not _IS_NAMED.match(match.string, closing.end())
            }
        return self._last_closed.get(tag.name, 0) > match.start() or "speak" in self.elements


def _opens_line(text: str, at: int) -> bool:
    return text[max(at - 16, 0) : at].rstrip(" \t")[-1:] in ("", "\n")


def _removed(match: re.Match[str], between_words: str) -> str:
    following = match.string[match.end() : match.end() + 1]
    return between_words if following.isalnum() else _REMOVED
