"""The fields at the top of a Markdown file, in YAML or TOML. Only names and titles are wanted of them."""

import re

from tritone.cli.narration.document import one_line

_KEY = r"[\w-]++(?: [\w-]++)? *+[:=]"
# Every line is a field, a part of one or a comment. Prose between two rules is no front matter.
_FRONT_MATTER = re.compile(
    rf"\s*+(---|\+\+\+) *+\n(?:#.*+\n| *+\n)*+"
    rf"({_KEY}.*+\n(?:(?:{_KEY}|[ \t#\[\]}}]|- ).*+\n|\n)*+)(?:\1|\.\.\.) *+$",
    re.M,
)
_FIELD = re.compile(rf"^({_KEY})(.*+(?:\n(?:[ \t]|- ).*+)*+)", re.M)
_VALUE = re.compile(r"""\s*+(?:"((?:[^"\\]|\\.)*+)"|'((?:[^']|'')*+)'|((?:(?! #).)*+))""", re.S)
_LISTED = re.compile(r"""(?:"[^"]*+"|'[^']*+'|[^,\[\]])++""")
_ITEM = re.compile(r"^[ \t]*+(?:- ++(?:name:)?|name:)(.*+)", re.M)


def split(text: str) -> tuple[dict[str, str], str]:
    """The fields, and the text with blank lines in their place, which keep the line numbers."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    fields = {key[:-1].strip().lower(): _text(value) for key, value in _FIELD.findall(found[2])}
    if "authors" in fields:
        fields["author"] = fields.pop("authors")
    return fields, "\n" * found[0].count("\n") + text[found.end() :]


def _text(value: str) -> str:
    """A list is joined by commas."""
    first, _, rest = value.partition("\n")
    if first.strip().startswith("["):
        items = _LISTED.findall(value.strip())
    elif first.strip() in ("", "|", ">", "|-", ">-"):
        items = _ITEM.findall(rest) or [rest]
    else:
        items = [value]
    return ", ".join(filter(None, map(_unquoted, items)))


def _unquoted(item: str) -> str:
    found = _VALUE.match(item)
    assert found
    return one_line(
        re.sub(r"\\(.)", r"\1", found[1] or "") + (found[2] or "").replace("''", "'") + (found[3] or "")
    )
