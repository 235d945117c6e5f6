"""How far a MiMo-Audio stream is from one pass at each lookahead, and what the vocoder's passes cost."""

import argparse
import dataclasses
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from random_weights import mimo as random_weights
from tritone.core.tensors import Array
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.codec import spans
from tritone.families.mimo.codec.renderer import Renderer
from tritone.families.mimo.codec.spans import Chunker, Span

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
CHANNELS, FIRST_CHUNK, LATER_CHUNK = 8, 4, 20
_FULL = {**random_weights.FULL.codec, "encoder_layers": 3}
_NARROW = {"d_model": 128, "encoder_attention_heads": 2, "decoder_attention_heads": 2, "decoder_ffn_dim": 512}
SIZES = {"small": random_weights.SMALL.codec, "narrow": _FULL | _NARROW, "full": _FULL}


def random_codes(renderer: Renderer, frames: int, seed: int = 0) -> Array:
    sizes = renderer.config.codebook_size[:CHANNELS]
    return np.random.default_rng(seed).integers(0, sizes, (frames, len(sizes)), np.int32)


def streamed(renderer: Renderer, codes: Array, chunk: int, lookahead: int, given: Array | None) -> Array:
    chunker, chunks = Chunker(renderer.config, 1, lookahead), []
    for start in range(0, len(codes), chunk):
        for span in chunker.spans(codes[start : start + chunk], last=start + chunk >= len(codes)):
            chunks.append(chunker.join(span, *renderer([dataclasses.replace(span, statistics=given)])))
    return np.concatenate(chunks)


def errors(renderer: Renderer, codes: Array, chunk: int) -> Iterator[dict[str, float]]:
    """Signal-to-noise ratios in decibels, with one pass's statistics and with running ones."""
    [expected], given = renderer(spans.whole(codes)), renderer.statistics(codes)
    full = spans.full_lookahead(renderer.config)
    for lookahead in [*(frames for frames in (0, 1, 2, 4, 8, 16) if frames < full), full]:
        row: dict[str, float] = {"lookahead": lookahead}
        for name, known in (("given_db", given), ("running_db", None)):
            noise = streamed(renderer, codes, chunk, lookahead, known) - expected
            ratio = np.linalg.norm(expected) / max(float(np.linalg.norm(noise)), 1e-15)
            row[name] = round(20 * float(np.log10(ratio)), 1)
        yield row


def speeds(renderer: Renderer, streams: int, frames: int) -> dict[str, float]:
    """Without Triton. The streams advance side by side, a chunk at a time."""

    def seconds(batch: list[Span]) -> float:
        began = time.perf_counter()
        renderer(batch)
        return time.perf_counter() - began

    renderer.warm_up()
    pieces = [random_codes(renderer, frames, seed) for seed in range(streams)]
    first = statistics.median(seconds([Span(pieces[0][:FIRST_CHUNK], 0, FIRST_CHUNK, 0)]) for _ in range(15))
    streaming = 0.0
    for start in range(0, frames, LATER_CHUNK):
        stop = min(start + LATER_CHUNK, frames)
        streaming += seconds(
            [Span(codes[:stop], start, stop, n, stop < frames) for n, codes in enumerate(pieces)]
        )
    whole = seconds([Span(codes, 0, frames) for codes in pieces])
    audio = streams * frames * renderer.config.samples_per_frame / renderer.config.sampling_rate
    return {
        "first_chunk_ms": round(1000 * first, 1),
        "streamed_audio_seconds_per_second": round(audio / streaming, 1),
        "whole_audio_seconds_per_second": round(audio / whole, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="the audio tokenizer's folder or hub id; default: random weights")
    parser.add_argument("--size", choices=SIZES, default="narrow", help="narrow is full but for its decoder")
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default="float32")
    parser.add_argument("--codes", type=Path, help="mimo_encoder's codes in a .npy file; default: random")
    parser.add_argument("--frames", type=int, default=250, help=f"at most {spans.PIECE}")
    parser.add_argument("--chunk", type=int, default=LATER_CHUNK, help="frames fed at a time")
    parser.add_argument("--streams", type=int, default=0, help="also time this many streams at once")
    args = parser.parse_args()
    if not (FIRST_CHUNK <= args.frames <= spans.PIECE and args.chunk > 0):
        parser.error(f"--frames must be from {FIRST_CHUNK} to {spans.PIECE}, and --chunk at least 1")

    with tempfile.TemporaryDirectory() as scratch:
        if not args.model:
            size = dataclasses.replace(random_weights.SMALL, codec=SIZES[args.size], dtype=torch.bfloat16)
            random_weights.write(Path(scratch), size, DEVICE)
        checkpoint = Checkpoint(args.model or f"{scratch}/tokenizer")
        cache_frames = spans.PIECE + args.streams * (args.frames + LATER_CHUNK)
        renderer = Renderer(checkpoint, DEVICE, getattr(torch, args.dtype), cache_frames)
        codes = np.load(args.codes)[: args.frames] if args.codes else random_codes(renderer, args.frames)
        for row in errors(renderer, codes, args.chunk):
            print(json.dumps(row), flush=True)
        if args.streams:
            print(json.dumps(speeds(renderer, args.streams, args.frames)))


if __name__ == "__main__":
    main()
