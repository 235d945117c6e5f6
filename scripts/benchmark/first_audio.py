"""Where the time to first audio goes: each step of a stream's first chunk, called alone on an idle server."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import perf
import tritonclient.grpc as triton_grpc

from tritone.core.tensors import Array, pick
from tritone_client import Client

TOKENS = 8  # one engine step, which is what the first chunk waits for


def parts(url: str) -> dict[str, float]:
    """Median milliseconds. Each includes one round trip, whose cost alone is `round_trip`."""
    text = perf.TEXTS[len(perf.TEXTS) // 2]
    given = perf.call(url, "xtts_text", text=text) | perf.call(url, "xtts_conditioning", voice="")
    prompt = pick(given, ["text_tokens", "gpt_cond_latent"])
    made = perf.call(url, "xtts_gpt", **prompt, min_tokens=TOKENS, max_tokens=TOKENS)
    with triton_grpc.InferenceServerClient(url) as raw, Client(url) as client:

        def stage(model: str, **inputs: str | int | Array) -> float:
            return _median(partial(raw.infer, model, perf.as_inputs(**inputs)))

        return {
            "round_trip": stage("xtts_text", text="a"),
            "text": stage("xtts_text", text=text),
            "prompt_and_one_token": stage("xtts_gpt", **prompt, min_tokens=1, max_tokens=1),
            "prompt_and_one_step": stage("xtts_gpt", **prompt, min_tokens=TOKENS, max_tokens=TOKENS),
            "vocoder": stage("xtts_vocoder", **pick(made | given, ["latents", "speaker_embedding"])),
            "stream": _median(lambda: list(client.stream(text, min_tokens=TOKENS, max_tokens=TOKENS))),
        }


def _median(work: Callable[[], object]) -> float:
    times = []
    for _ in range(25):
        began = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="127.0.0.1:8001")
    print(parts(parser.parse_args().url))
