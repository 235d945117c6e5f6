"""Signs that are spoken, and emoji and the like that are not."""

import re
import unicodedata

from tritone.text.characters import CLOSERS, HANGUL, LETTER, UNSPACED, is_wordlike
from tritone.text.languages.base import Language
from tritone.text.languages.notation import Amount, text_before
from tritone.text.reading import READ, Match, Rule, Stage
from tritone.text.rules.amounts import CURRENCIES

_SIGNS = {"+": "plus", "=": "equals", "×": "times", "÷": "divided", "−": "minus", "≈": "about"}
_SIGNS |= {sign: sign for sign in "&@#§"}
_MATHS = "√∛≠∞π"  # a language's words have these under the sign itself
_BETWEEN_NUMBERS = {"*": "times", "x": "times", "/": "divided", "·": "times", "⋅": "times"}
_COMPARISONS = {"<": "less", ">": "more", "~": "about", "≤": "less", "≥": "more"}
_SPOKEN_CURRENCIES = "".join(symbol for symbol in CURRENCIES if len(symbol) == 1)
# Whatever is neither a letter, a digit nor everyday punctuation. Unicode then says which it is.
_UNUSUAL = rf"""(?:[^\w \n{READ}!"'(),\-./:;?‘’“”]|[_ℹ])"""
_PAUSES = "•·|→⇒➡"


def stages(language: Language) -> list[Stage]:
    def padded(words: str) -> str:
        return words if language.code in ("ja", "zh") else f" {words} "

    def sign(match: Match) -> str:
        if match[0] in _SIGNS:
            return padded(language.words[_SIGNS[match[0]]])
        if match[0] in CURRENCIES:
            return padded(language.currency(CURRENCIES[match[0]], Amount(1)).lower())
        return padded(language.form(Amount(5), language.nouns[match[0]]).format("").strip())

    def comparison(match: Match) -> str:
        words = language.words
        said = words[_COMPARISONS[match[0][0]]]
        if match[0] in ("≤", "≥", "<=", ">="):
            said = language.join(said, words["or"], words.get("equal", words["equals"]))
        return padded(said)

    def counted_rate(match: Match) -> str | None:
        """As in 5元/斤."""
        return language.words.get("per") if READ in text_before(match, 4) else None

    def line_end(match: Match) -> str:
        """A heading or an item of a list is a sentence, whether or not it is written as one."""
        last = match.string[max(match.start() - 1, 0)]
        closed = not is_wordlike(last) and last not in f"{READ})"
        return ("" if closed else language.full_stop) + " " * (language.code not in ("ja", "zh"))

    rules = [
        Rule(
            rf"(?<={READ})(?: [*x/⋅] |[*x·⋅])(?={READ})",
            lambda m: padded(language.words[_BETWEEN_NUMBERS[m[0].strip()]]),
        ),
        Rule(rf"(?<={READ})/(?={LETTER}{{2}}|m\b)", lambda _: language.words.get("per")),
        Rule(rf"/(?<=[{UNSPACED}{HANGUL}{READ}].)(?=[{UNSPACED}{HANGUL}])", counted_rate),
        Rule(rf"[{_MATHS}](?<![α-ωά-ώ]π)(?![α-ωά-ώ](?<=π.))", lambda m: padded(language.words.get(m[0], ""))),
        Rule(r" ?(?<![^ ])[:;]-?[()DP](?![^ \n.,!?])", lambda _: ""),
        Rule(r" ?(?:-{1,2}>|=>) ?", lambda _: ", "),
        Rule(rf"(?:[<>]=?|[≤≥]|~(?<![{HANGUL}ぁ-ん].))(?= ?{READ})|(?<= )[<>]=?(?= )", comparison),
        Rule("∜", lambda _: padded(language.join(language.words["√"], language.words["√"]))),
        Rule("±", lambda _: padded(language.join(language.words["plus"], language.words["minus"]))),
        Rule(r"(?<!=)==?(?!=)", lambda _: padded(language.words["equals"])),
        Rule(f"(?!=)[{''.join(_SIGNS)}%°{_SPOKEN_CURRENCIES}]", sign),
        # A tokenizer would take "[fr]" for one of its control tokens.
        Rule(r"[\[\]{}]", lambda match: "(" if match[0] in "[{" else ")"),
        Rule(rf" ?{_UNUSUAL}++(?: {_UNUSUAL}++)*+", _unusual),
        Rule("\n", line_end),
    ]
    stages = [Stage(re.compile(rf"[^\w ,.!?'\"(){READ}-]|[_ℹπ]|x ?{READ}"), rules)]
    # Japanese alone keeps its straight quotes, as it did in training.
    return stages + [Stage(re.compile('"'), [Rule('"', lambda _: "")])] * (language.code != "ja")


def _unusual(match: Match) -> str | None:
    written, text = match[0], match.string
    following = text[match.end() : match.end() + 1]
    if (
        written.strip() in _PAUSES
        and written[0] == following == " "
        and text[match.start() - 1] not in ".,:;!?"
    ):
        return ","
    kept = "".join(character if _is_kept(character, written) else " " for character in written)
    if kept == written:
        return None
    kept = re.sub(" +", " ", kept)
    return kept.rstrip() if following in f".,:;!?\n{CLOSERS}" and following not in '"“' else kept


def _is_kept(character: str, run: str) -> bool:
    """Punctuation, and the marks and joiners that some scripts spell with."""
    if character in "_*\\•†‡¶" or "\ufe00" <= character <= "\ufe0f" or character >= "\U000e0000":
        return False
    if character in "\u200c\u200d":
        return all(unicodedata.category(other)[0] != "S" for other in run[:8])
    category = unicodedata.category(character)
    return category[0] == "P" or category in ("Mn", "Mc") or character in " ´"
