import numpy as np
import pytest

from tritone.serving import halves

# Every bit pattern, with NaNs and infinities. As float32, pairs of them are signalling NaNs too.
EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 64)


def test_every_half_comes_back_from_half_the_bytes():
    packed = halves.pack([EVERY_HALF[:3], EVERY_HALF[:0], EVERY_HALF[3:]])
    assert (packed.dtype, packed.shape) == (np.float32, (len(EVERY_HALF) + 1, 32))
    unpacked = halves.unpack(packed)
    assert (unpacked.dtype, unpacked.shape) == (np.float16, EVERY_HALF.shape)
    assert unpacked.tobytes() == EVERY_HALF.tobytes()


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_no_rows_keep_their_width(kind):
    assert halves.unpack(halves.pack([np.zeros((0, 4), kind)])).shape == (0, 4)


@pytest.mark.parametrize(
    ("kinds", "width"),
    [([np.float16] * 2, 3), ([np.float32] * 2, 4), ([np.float16, np.float32], 4)],
    ids=["odd width", "float32", "mixed"],
)
def test_other_rows_travel_as_plain_float32(kinds, width):
    parts = [np.random.default_rng(n).normal(size=(2, width)).astype(kind) for n, kind in enumerate(kinds)]
    packed = halves.pack(parts)
    np.testing.assert_array_equal(packed, np.concatenate(parts).astype(np.float32), strict=True)
    assert halves.unpack(packed) is packed


def test_the_mark_is_a_nan_that_arithmetic_does_not_make():
    assert np.isnan(halves.pack([EVERY_HALF])[0]).all()
    for nan in (np.nan, -np.nan, np.float16("nan")):
        rows = np.full((2, 4), nan, np.float32)
        assert halves.unpack(rows) is rows
