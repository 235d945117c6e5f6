"""Times the GPU work of each stage alone, without Triton, beside the least that the card allows."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from tritone.cli.bench.workload import synthetic_recording
from tritone.engine.engine import Engine
from tritone.engine.types import TOKEN_RUNNER, Deadline, Job, Sampling
from tritone.families.xtts import voice
from tritone.families.xtts.checkpoint import Checkpoint
from tritone.families.xtts.frames import SAMPLES_PER_FRAME, Grid, Window
from tritone.families.xtts.kernels.cloner_gpu import GraphedCloner
from tritone.families.xtts.prompts import Prompts
from tritone.families.xtts.renderer import Renderer

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
VOCODER_FLOP_PER_SECOND = 58.2e9
TEXT_TOKENS, TOKENS_PER_STEP, VOICES = 50, 8, 16


def milliseconds(work: Callable[[], object], repeats: int = 9) -> float:
    """The median, including the wait for the device."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def kernels(work: Callable[[], object], detail: bool) -> float:
    """Milliseconds that the device is busy."""
    milliseconds(lambda: None, 1)  # waits for earlier work
    with torch.profiler.profile() as profile:
        milliseconds(work, 1)
    events = [event for event in profile.key_averages() if event.device_type.name == "CUDA"]
    for event in sorted(events, key=lambda event: -event.device_time_total)[: 12 * detail]:
        print(f"    {event.device_time_total / 1000:7.3f} ms {event.count:5} x {event.key[:90]}")
    return float(sum(event.device_time_total for event in events)) / 1000


def ceilings() -> tuple[float, float]:
    """Bytes and floating-point operations per millisecond."""
    side = 8192 if DEVICE.type == "cuda" else 128
    square = torch.randn(side, side, dtype=torch.float16, device=DEVICE)
    block = square.repeat(16, 1)
    return 2 * block.nbytes / milliseconds(block.clone), 2 * side**3 / milliseconds(lambda: square @ square)


def gpt(checkpoint: Checkpoint, args: argparse.Namespace, bandwidth: float, flops: float) -> None:
    config, prompts = checkpoint.config, Prompts(checkpoint)
    engine = Engine(
        prompts.decoder_spec(), TOKEN_RUNNER, [str(DEVICE)], {"dtype": "float16"} | json.loads(args.vllm)
    )
    latent = np.random.default_rng(0).normal(size=(32, config.width)).astype(np.float32)
    prefix, [prompt] = prompts.read({"gpt_cond_latent": latent, "text_tokens": np.full(TEXT_TOKENS, 9)})
    weights = 2 * 12 * config.width**2 * config.layers

    def advance() -> None:
        while not engine.step():
            pass

    for batch in args.batches:
        for number in range(batch):
            job = Job(
                prompt, prefix, Sampling(0.75, 50, 0.85, 5, 600, 600), (number,), bytes([number % VOICES])
            )
            engine.add(f"{batch} {number}", job, Deadline(0, live=True))
        # Until the sequences have, on average, half of a typical sentence behind them.
        made = 0
        while made < batch * 48:
            made += sum(len(progress.tokens) for progress in engine.step().values())
        began = time.perf_counter()
        for _ in range(3):
            advance()
        step = 1000 * (time.perf_counter() - began) / (3 * TOKENS_PER_STEP)
        busy = kernels(advance, args.detail) / TOKENS_PER_STEP
        rows = (
            made
            + batch * (len(prompt) - len(prefix) + 2 * TOKENS_PER_STEP)
            + min(batch, VOICES) * len(prefix)
        )
        cache = rows * 4 * config.width * config.layers
        least = max(weights / bandwidth, batch * weights / flops) + cache / bandwidth
        print(f"gpt x{batch}: {step:.2f} ms a token, kernels {busy:.2f}, limit {least:.2f}")
        engine.abort({f"{batch} {number}" for number in range(batch)})
        while engine.busy:
            engine.step()
    engine.close()


def vocoder(checkpoint: Checkpoint, args: argparse.Namespace, bandwidth: float, flops: float) -> None:
    config, grid = checkpoint.config, Grid(checkpoint.config, 1.0)
    render = Renderer(checkpoint, DEVICE, torch.float16, 4096)
    for count, tokens, frames in (
        (1, 8, grid.stable_frames(8)),
        (1, 120, grid.frames(120)),
        (7, 120, grid.frames(120)),
    ):
        latents = np.random.default_rng(0).normal(size=(tokens, config.width)).astype(np.float32)
        window = Window(latents, 0, tokens, 0, frames, grid, np.zeros(render.speaker_width, np.float32))
        work, seconds = (
            partial(render, [window] * count),
            count * frames * SAMPLES_PER_FRAME / config.sample_rate,
        )
        whole, busy = milliseconds(work), kernels(work, args.detail)
        least = seconds * VOCODER_FLOP_PER_SECOND / flops
        print(f"vocoder, {seconds:.2f} s of audio: {whole:.2f} ms, kernels {busy:.2f}, limit {least:.2f}")


def conditioning(checkpoint: Checkpoint, args: argparse.Namespace, bandwidth: float, flops: float) -> None:
    options = voice.cloning_options({}, checkpoint.config)
    cloner = GraphedCloner(checkpoint, DEVICE)
    if DEVICE.type == "cuda":
        cloner.capture()
    work = partial(cloner, [synthetic_recording(0)], options)
    print(f"conditioning, 6 s: {milliseconds(work):.1f} ms, kernels {kernels(work, args.detail):.1f}")
    recordings = [synthetic_recording(0, seconds) for seconds in np.linspace(5.1, 6.9, 9)]
    unseen = milliseconds(lambda: cloner([recordings.pop()], options))
    print(f"conditioning, a length not seen before: {unseen:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a checkpoint's folder")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32, 256, 512])
    parser.add_argument("--vllm", default="{}", help="engine options, as JSON")
    parser.add_argument("--detail", action="store_true", help="list the slowest kernels")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False
    limits = ceilings()
    print(f"ceilings: {limits[0] / 1e9:.2f} TB/s, {limits[1] / 1e9:.0f} TFLOP/s")
    for stage in (conditioning, vocoder, gpt):
        stage(Checkpoint(arguments.model), arguments, *limits)
