import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.nn.functional import interpolate

from tritone.families.xtts.frames import MARGIN, Grid

SPEEDS = st.integers(25, 400).map(lambda percent: percent / 100)


@pytest.fixture(scope="module")
def config(checkpoint):
    return checkpoint.config


def frames_of(grid, latents, start, stop):
    index, weight = grid.taps(start, stop, len(latents))
    return (latents[index] * weight).sum(1)


@given(tokens=st.integers(5, 602), speed=SPEEDS)
def test_frames_are_pytorchs_three_interpolations(config, tokens, speed):
    assume(speed == 1 or int(tokens * (1 / speed)) != tokens)  # where PyTorch ignores the speed
    latents = np.random.default_rng(0).normal(size=tokens).astype(np.float32)
    expected = torch.from_numpy(latents)[None, None]
    for scale in (1 / speed, 4, 24000 / 22050):
        expected = interpolate(expected, scale_factor=scale, mode="linear")
    grid = Grid(config, speed)
    np.testing.assert_allclose(frames_of(grid, latents, 0, grid.frames(tokens)), expected[0, 0], atol=1e-3)


@given(tokens=st.integers(1, 500), more=st.integers(1, 100), speed=SPEEDS)
def test_later_tokens_change_nothing_that_a_settled_frame_sees(config, tokens, more, speed):
    grid, latents = Grid(config, speed), np.random.default_rng(0).normal(size=tokens + more)
    assume(stable := grid.stable_frames(tokens))
    assert stable + MARGIN <= grid.frames(tokens)
    now, later = (frames_of(grid, part, 0, stable + MARGIN) for part in (latents[:tokens], latents))
    np.testing.assert_allclose(now, later, atol=1e-6)


@given(tokens=st.integers(1, 602), speed=SPEEDS, data=st.data())
def test_a_window_is_given_every_token_that_it_reads(config, tokens, speed, data):
    grid = Grid(config, speed)
    start = data.draw(st.integers(0, grid.frames(tokens) - 1))
    stop = data.draw(st.integers(start + 1, grid.frames(tokens)))
    index, _ = grid.taps(max(0, start - MARGIN), min(grid.frames(tokens), stop + MARGIN), tokens)
    given_tokens = grid.tokens_for(start, stop, tokens)
    assert given_tokens.start <= index.min() == index[0, 0]
    assert given_tokens.stop > index.max() == index[-1, -1]
