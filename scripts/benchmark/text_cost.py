"""The CPU time that reading a sentence takes in each language, and how it grows on long runs of one pattern.

Fails if a language takes over 0.3 ms a sentence, or if a run 8 times as long takes over 32 times as long.
Linear growth is 8 times and quadratic 64, and a busy machine can double either.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tritone.cli.bench.workload import sentences
from tritone.text.languages import code_of
from tritone.text.normalize import read
from tritone.text.segments import segments

_TEXTS = Path(__file__).resolve().parents[2] / "tests/support/oracle/texts.json"
_LIMIT_MS, _SHORT_RUN, _GROWTH = 0.3, 1000, 8
_RUNS = [
    "7",
    "0",
    ".",
    "1.",
    "1,",
    "1 ",
    "1-",
    "1/",
    "1:",
    "$",
    "$1",
    "-",
    "/",
    "^",
    "2^",
    "²",
    "⁻",
    "√",
    "°",
    "1°",
    "1'",
]
_RUNS += ['1"', "%", "~", "I", "M", "X-", "I. ", "1h ", "1e", "1万", "km/", "a-", "ᵉ", "(", "+1"]


def milliseconds(
    texts: Sequence[str], code: str, rounds: int, work: Callable[[str, str], object] = segments
) -> float:
    """For each text, in the quickest round. The first round loads the language."""
    times = []
    for _ in range(rounds + 1):
        began = time.process_time()
        for text in texts:
            work(text, code)
        times.append(time.process_time() - began)
    return min(times[1:]) * 1000 / len(texts)


def growth(run: str, code: str) -> float:
    """Of the rules alone, since a whole text of such runs may be refused."""
    short, long = (f"a {run * (size // len(run))}" for size in (_SHORT_RUN, _SHORT_RUN * _GROWTH))
    return milliseconds([long], code, 2, read) / milliseconds([short], code, 2, read)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--runs", nargs="+", default=[], metavar="CODE", help="also time long runs in these")
    arguments = parser.parse_args()
    print(f"English prose: {milliseconds(list(sentences()), 'en', arguments.rounds):.3f} ms a sentence")
    print("language  all ms  with digits ms" + "  worst growth" * bool(arguments.runs))
    failed = False
    for language, texts in json.loads(_TEXTS.read_text(encoding="utf-8")).items():
        code, numeric = code_of(language), [text for text in texts if any(map(str.isdigit, text))]
        each = milliseconds(texts, code, arguments.rounds)
        line = f"{code:8} {each:7.3f} " + (
            f"{milliseconds(numeric, code, arguments.rounds):15.3f}" if numeric else " " * 15
        )
        failed |= each > _LIMIT_MS
        if code in arguments.runs:
            worst, run = max((growth(run, code), run) for run in _RUNS)
            line += f"  {worst:4.1f} for {run!r}"
            failed |= worst > 4 * _GROWTH
        print(line, flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
