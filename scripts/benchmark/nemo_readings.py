"""How many of NeMo's text normalisation cases are read as NeMo reads them, by language.

    ./run python scripts/benchmark/nemo_readings.py ../shared/data/nemo/cases.jsonl [--misses de fr]

A reading matches if it equals one that is wanted, with case, punctuation, spaces and English "and" ignored.
"""

import argparse
import json
import re
import unicodedata
from collections import Counter
from pathlib import Path

from tritone.core.errors import InvalidArgumentError
from tritone.text.segments import language_of, segments


def reading_of(written: str, language: str) -> str:
    try:
        return " ".join(segment.reading for segment in segments(written, language_of(written, language)))
    except InvalidArgumentError:  # nothing to say
        return ""


def letters_of(reading: str, language: str) -> str:
    reading = unicodedata.normalize("NFC", reading.lower())
    reading = re.sub(r"\band\b", "", reading) if language == "en" else reading
    return "".join(character for character in reading if unicodedata.category(character)[0] not in "PZ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path, help="JSON lines with language, written and wanted")
    parser.add_argument(
        "--misses", nargs="+", default=[], metavar="CODE", help="list these languages' misses"
    )
    arguments = parser.parse_args()
    if not arguments.cases.exists():
        print(f"skipped: the cases are not at {arguments.cases}")
        return
    tried: Counter[str] = Counter()
    matched: Counter[str] = Counter()
    for case in map(json.loads, arguments.cases.read_text(encoding="utf-8").splitlines()):
        language = case["language"]
        reading = reading_of(case["written"], language)
        matches = letters_of(reading, language) in {letters_of(one, language) for one in case["wanted"]}
        tried[language] += 1
        matched[language] += matches
        if not matches and language in arguments.misses:
            print(f"{case['written']} => {reading} != {case['wanted'][0]}")
    rows = [(language, matched[language], tried[language]) for language in sorted(tried)]
    for name, right, total in [*rows, ("all", matched.total(), tried.total())]:
        print(f"{name:3} {right:5} of {total:5} {right / total:6.1%}")


if __name__ == "__main__":
    main()
