"""MiMo-Audio's streams, made at a steady pace on a simulated clock."""

import asyncio
import contextlib
import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from tritone.engine.types import Progress, State
from tritone.families.mimo import pacing, reply, steps
from tritone.families.mimo.checkpoint import Checkpoint
from tritone.serving.engine_rpc.generation import Generation

GROUP_SECONDS = 0.16


@pytest.fixture
def play(mimo_folder, monkeypatch):
    """Gives each chunk's time of sending and its number of groups."""
    checkpoint, clock = Checkpoint(str(mimo_folder / "llm")), SimpleNamespace(now=0.0)
    monkeypatch.setattr(reply, "time", SimpleNamespace(monotonic=lambda: clock.now))

    @contextlib.contextmanager
    def stream(lookahead):
        waiting = []

        async def feed(codes, last, deadline):
            waiting.extend(codes)
            return np.array([waiting.pop() for _ in range(len(waiting) - (0 if last else lookahead))])

        yield SimpleNamespace(feed=feed)

    async def play(speed, positions=200, lookahead=8):
        stages = SimpleNamespace(checkpoint=checkpoint, engine=None, sample_rate=24000)
        stages.streams, stages.group_seconds = SimpleNamespace(stream=stream), GROUP_SECONDS
        asked, clock.now = SimpleNamespace(task="speak", speaks=True), 0.0
        generation = Generation(0, {"prompt": np.full((1, 33), checkpoint.tokenizer.special("<|sostm|>"))})

        async def generate():
            for at in range(positions):
                clock.now += GROUP_SECONDS / 2 / speed
                row = np.full((1, 33), checkpoint.tokenizer.empty if at % 10 >= 5 else 0)
                generation.extend(Progress(row, None, State.CAPPED if at == positions - 1 else State.RUNNING))
                await asyncio.sleep(0)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(generate())
            chunks = steps.Steps(stages, {}, True, asked, lookahead).decode(
                generation, SimpleNamespace(deadline=0)
            )
            return [(clock.now, len(chunk.audio) // 4) async for chunk in chunks]

    return play


@pytest.mark.parametrize("lookahead", [0, 8, 40])
@pytest.mark.parametrize("speed", [1.05, 1.5, 2, 3, 8])
async def test_a_stream_faster_than_real_time_never_underruns(play, speed, lookahead):
    times, groups = np.array(await play(speed, lookahead=lookahead)).T
    assert (times[1:] <= times[0] + GROUP_SECONDS * groups.cumsum()[:-1]).all()


async def test_load_changes_when_chunks_are_sent_but_not_where_they_are_cut(play):
    fast, slow = await play(5), await play(0.5)
    assert [groups for _, groups in fast] == [groups for _, groups in slow]
    assert fast[0] == (pytest.approx(8 * GROUP_SECONDS / 10), 1)  # as soon as the third group exists
    assert slow[0][0] == pytest.approx(40 * GROUP_SECONDS)


async def test_a_reply_that_ends_while_it_is_held_is_sent_whole(play):
    assert [groups for _, groups in await play(0.5, positions=18)] == [1, 2, 2, 3]


def test_later_segments_skip_the_small_chunks():
    assert list(itertools.islice(pacing.cuts(2, earlier=25), 4)) == [0, 12, 20, 30]
