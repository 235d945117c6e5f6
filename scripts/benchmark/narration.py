"""The time and memory of `tritone speak` and its server, for books of several lengths. Needs no GPU."""

import argparse
import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from random_weights import xtts as random_weights
from tritone.cli.bench.workload import sentences
from tritone.families.base import shipped_repository
from tritone.server.address import Address
from tritone.server.process import Server
from tritone.server.repository import loading

_PARAGRAPH_SENTENCES, _CHAPTER_PARAGRAPHS = 5, 40


def book(characters: int) -> str:
    """Markdown. Paragraphs are numbered, so that no two parts are the same."""
    source, text = itertools.cycle(sentences()), ""
    for number in itertools.count():
        if len(text) >= characters:
            break
        if number % _CHAPTER_PARAGRAPHS == 0:
            text += f"# Chapter {number // _CHAPTER_PARAGRAPHS + 1}\n\n"
        text += f"Entry {number:,}. {' '.join(itertools.islice(source, _PARAGRAPH_SENTENCES))}\n\n"
    return text[:characters]


def usage(server: Server) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes, over all the server's processes."""
    root, seconds, resident = psutil.Process(server.process.pid), 0.0, 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])  # with children that have ended
            resident += process.memory_info().rss
    return seconds, resident / 1e6


def narrate(server: Server, characters: int, folder: Path, suffix: str) -> dict[str, float]:
    (folder / "book.md").write_text(book(characters), encoding="utf-8")
    command = [sys.executable, "-m", "tritone", "speak", f"--url={server.address.grpc_url}"]
    command += ["--seed=1", "--file=book.md", f"--output=book.{suffix}", "--captions=book.srt"]
    (server_before, _), began = usage(server), time.monotonic()
    client_peak = server_peak = 0.0
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as client:
        # getrusage's peak would count this process's memory, which the child has until it execs.
        while not os.waitid(os.P_PID, client.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{client.pid}/status").read_text()):
                client_peak = int(found[1]) * 1024 / 1e6
            server_peak = max(server_peak, usage(server)[1])
            time.sleep(0.2)
        client_seconds = sum(psutil.Process(client.pid).cpu_times()[:2])
        messages = client.communicate()[1]
    if not (wrote := re.search(r"Wrote (\S+) s", messages)):
        sys.exit(messages)
    return {
        "characters": characters,
        "segments": (folder / "book.srt").read_text(encoding="utf-8").count(" --> "),
        "audio_seconds": float(wrote[1]),
        "wall_seconds": time.monotonic() - began,
        "client_cpu_seconds": client_seconds,
        "server_cpu_seconds": usage(server)[0] - server_before,
        "client_peak_megabytes": client_peak,
        "server_peak_megabytes": server_peak,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--characters", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--warmup", type=int, default=50_000, help="characters spoken first, not reported")
    parser.add_argument("--stop-bias", type=float, default=2.5, help="higher makes segments shorter")
    parser.add_argument(
        "--formats", nargs="+", default=["wav"], help="the later ones get only the first length"
    )
    args = parser.parse_args()
    runs = [(characters, args.formats[0]) for characters in args.characters]
    runs += [(args.characters[0], suffix) for suffix in args.formats[1:]]
    flags = loading(f"xtts{name}" for name in ("", "_text", "_conditioning", "_gpt", "_vocoder"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        random_weights.write(folder / "model", random_weights.SMALL, stop_bias=args.stop_bias)
        variables = {"TRITONE_MODEL": str(folder / "model")}
        with Server(Address.private(), shipped_repository(), variables, flags, folder / "log") as server:
            narrate(server, args.warmup, folder, "wav")
            for characters, suffix in runs:
                figures = narrate(server, characters, folder, suffix)
                print(
                    suffix, json.dumps({name: round(value, 1) for name, value in figures.items()}), flush=True
                )


if __name__ == "__main__":
    main()
