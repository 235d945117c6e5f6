"""MiMo-Audio's codes to samples: against the reference, as a stream, and behind Triton."""

import asyncio
import dataclasses
import itertools
import time

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional
from tritonclient.utils import InferenceServerException

from references.mimo import reference_audio, reference_codec
from support import DEVICE, copy_of, eventually, infer, labelled, snr
from tritone.core.errors import InvalidArgumentError
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.codec import spans
from tritone.families.mimo.codec.renderer import Renderer
from tritone.families.mimo.codec.spans import PIECE, Chunker, Span, full_lookahead
from tritone.families.mimo.kernels import stack_packed
from tritone.families.mimo.kernels.tiles import PAGE, Ranges, Window, attend_in_torch, to_device
from tritone.families.mimo.kernels.tiles_kernel import attend_on_gpu
from tritone.families.mimo.vocoder_client import StreamClient, WholeClient
from tritone.nn.graphs import Graphed

FRAME = 960
EQUAL = 70  # decibels
NO_CODES = np.zeros((0, 8), np.int32)


@pytest.fixture(scope="module")
def codec(mimo_folder):
    return Checkpoint(str(mimo_folder / "tokenizer"))


@pytest.fixture(scope="module")
def oracle(mimo_folder):
    return reference_codec(mimo_folder)


@pytest.fixture(scope="module")
def renderer(codec):
    return Renderer(codec, DEVICE, torch.float32)


def some_codes(codec, frames, seed=0, channels=8):
    sizes = codec.config.codebook_size[:channels]
    return np.random.default_rng([seed, frames]).integers(0, sizes, (frames, channels), np.int32)


def feeds(codes, size):
    """The last has no frames, as when a reply ends on a chunk's boundary."""
    return [(codes[at : at + size], False) for at in range(0, len(codes), size)] + [(NO_CODES, True)]


def chunks(renderer, fed, lookahead, stream=1, statistics=None):
    chunker = Chunker(renderer.config, stream, lookahead)
    for codes, last in fed:
        for span in chunker.spans(codes, last):
            yield chunker.join(span, *renderer([dataclasses.replace(span, statistics=statistics)]))
    renderer.streams.release([stream])


def streamed(*args, **options):
    return np.concatenate(list(chunks(*args, **options)))


def test_each_piece_of_a_batch_equals_the_reference_alone(codec, renderer, oracle, record_property):
    pieces = [some_codes(codec, frames) for frames in (15, 1, 131, 2, 60)]
    pieces += [some_codes(codec, 9, channels=channels) for channels in (1, codec.config.num_quantizers)]
    rendered = renderer([Span(codes, 0, len(codes)) for codes in pieces])
    worst = min(
        snr(ours, reference_audio(oracle, codes)) for ours, codes in zip(rendered, pieces, strict=True)
    )
    record_property("snr", worst)
    assert worst > EQUAL
    assert renderer.streams.frames == 0


def test_more_than_one_pass_holds_is_split(codec, renderer):
    batch = [Span(some_codes(codec, 2, seed), 0, 2) for seed in range(stack_packed.MAX_SEQUENCES + 3)]
    rendered = renderer(batch)
    assert len(rendered) == len(batch)
    assert all(snr(rendered[number], *renderer([batch[number]])) > EQUAL for number in (0, 93, 94, -1))


def test_bfloat16_is_near_float32(codec, renderer, record_property):
    fed, halved = feeds(some_codes(codec, 40), 12), Renderer(codec, DEVICE, torch.bfloat16)
    record_property("snr", likeness := snr(streamed(halved, fed, 2), streamed(renderer, fed, 2)))
    assert 20 < likeness < EQUAL


@settings(max_examples=12)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=5).filter(sum))
def test_a_stream_equals_one_pass_given_its_statistics_and_full_lookahead(codec, renderer, oracle, sizes):
    codes = some_codes(codec, sum(sizes))
    parts = np.split(codes, np.cumsum(sizes)[:-1])
    fed = [(part, number == len(parts)) for number, part in enumerate(parts, 1)]
    audio = streamed(renderer, fed, full_lookahead(codec.config), statistics=renderer.statistics(codes))
    assert snr(audio, reference_audio(oracle, codes)) > EQUAL


def test_lookahead_and_statistics_are_what_a_stream_lacks(codec, renderer):
    codes, full = some_codes(codec, 80), full_lookahead(codec.config)
    [expected], fed, known = renderer(spans.whole(codes)), feeds(codes, 8), renderer.statistics(codes)
    none, little, all_of_it = (
        snr(streamed(renderer, fed, lookahead, statistics=known), expected) for lookahead in (0, 2, full)
    )
    assert 5 < none < little < EQUAL < all_of_it
    assert 20 < snr(streamed(renderer, fed, full), expected) < EQUAL


def test_the_published_sizes_need_41_frames_of_lookahead(codec):
    published = dataclasses.replace(codec.config, vocoder_num_layers=16, vocoder_attn_window_size=(40, 10))
    assert full_lookahead(published) == 41


@given(st.lists(st.integers(0, 9) | st.sampled_from([750, PIECE - 1, PIECE, 3100]), min_size=1), st.data())
def test_a_stream_asks_for_each_frame_once_and_as_soon_as_it_may(codec, sizes, data):
    lookahead = data.draw(st.integers(0, full_lookahead(codec.config)))
    chunker, codes = Chunker(codec.config, 1, lookahead), some_codes(codec, sum(sizes))
    asked = 0
    for number, fed in enumerate(itertools.accumulate(sizes), 1):
        last = number == len(sizes)
        for span in chunker.spans(codes[fed - sizes[number - 1] : fed], last):
            assert span.start == asked % PIECE < span.stop <= len(span.codes) <= PIECE
            assert np.array_equal(span.codes, codes[asked - span.start : fed][:PIECE])
            asked += span.stop - span.start
        assert asked == (fed if last else max(fed - lookahead, fed // PIECE * PIECE))


def test_chunks_that_disagree_are_joined_without_a_step(codec):
    chunker, parts = Chunker(codec.config, 1, 0), []
    for level in (0.5, -0.5, 0.5):
        [span] = chunker.spans(some_codes(codec, 1), False)
        parts.append(chunker.join(span, np.full(span.samples(codec.config), level, np.float32)))
    audio = np.concatenate(parts)
    assert audio[FRAME - 1 :: FRAME].tolist() == [0.5, -0.5, 0.5]
    assert np.abs(np.diff(audio)).max() < 0.01


def test_without_lookahead_the_joins_are_no_louder_than_the_rest(codec, renderer):
    """The fade starts from samples past the last frame, where little of any window is left to divide by."""
    audio = streamed(renderer, feeds(some_codes(codec, 40), 1), 0).reshape(-1, 60)
    power = np.square(audio).mean(1).reshape(-1, FRAME // 60).mean(0)
    assert power.max() < 4 * np.median(power)


def test_a_frame_is_decoded_once_and_a_lost_state_changes_nothing(codec, renderer):
    fed, before = feeds(some_codes(codec, 50), 7), renderer.decoded
    expected = streamed(renderer, fed, 1)
    assert renderer.decoded - before == 50
    rebuilt = []
    for chunk in chunks(renderer, fed, 1):
        rebuilt.append(chunk)
        renderer.streams.expire(-1)
    assert renderer.decoded - before > 200
    assert snr(np.concatenate(rebuilt), expected) > EQUAL


def test_streams_that_overfill_the_cache_are_rebuilt(codec, renderer):
    all_codes, before = [some_codes(codec, 60, seed) for seed in range(30)], renderer.streams.evicted
    for stop in (20, 56, 60):
        decoded = renderer.decoded
        batch = [Span(codes[:stop], stop - 3, stop - 1, n, True) for n, codes in enumerate(all_codes)]
        together = renderer(batch)
        assert renderer.streams.frames <= PIECE + PAGE
    assert renderer.streams.evicted > before
    assert renderer.decoded - decoded < 30 * 40  # many were still found
    renderer.streams.release(range(30))
    assert renderer.streams.frames == len(renderer.streams) == 0
    for span, samples in zip(batch, together, strict=True):
        assert snr(samples, *renderer([dataclasses.replace(span, continues=False)])) > EQUAL


def test_streams_that_share_an_id_get_their_own_audio(codec, renderer):
    batch = [Span(some_codes(codec, frames), 2, 5, 7, True) for frames in (6, 20, 9)]
    alone = [renderer([dataclasses.replace(span, continues=False)])[0] for span in batch]
    for _ in range(2):
        assert min(map(snr, renderer(batch), alone)) > EQUAL
    renderer.streams.release([7])
    assert renderer.streams.frames == 0


@pytest.mark.parametrize("attend", [attend_in_torch, attend_on_gpu])
@pytest.mark.parametrize(
    ("cached", "window", "size"), [(True, Window(3000, 0), 64), (False, Window(40, 10), 8)]
)
def test_attention_by_tiles_equals_masked_attention(attend, cached, window, size):
    torch.manual_seed(0)
    ranges = Ranges(np.array([0, 70, 5]), np.array([1, 140, 37]))
    sequences = [torch.randn(3, stop, 2, size, device=DEVICE) for stop in ranges.stops]
    query, keys, values = torch.cat(
        [qkv[:, at:] for qkv, at in zip(sequences, ranges.starts, strict=True)], 1
    )
    tables, expected = None, []
    if cached:
        tables = torch.randperm(15, device=DEVICE).int().view(3, 5)
        keys, values = torch.full((2, 15 * PAGE, 2, size), torch.nan, device=DEVICE)
    for number, (qkv, start) in enumerate(zip(sequences, ranges.starts.tolist(), strict=True)):
        at = torch.arange(qkv.shape[1], device=DEVICE)
        if cached:
            entries = tables[number, at // PAGE] * PAGE + at % PAGE
            keys[entries], values[entries] = qkv[1:]
        ahead = at - at[:, None]
        visible = (ahead >= -window.left) & (ahead <= window.right) & (at >= (0 if cached else start))
        expected.append(functional.scaled_dot_product_attention(*qkv.transpose(1, 2), visible)[:, start:])
    tiles = to_device(DEVICE, np.pad(ranges.tiles(cached), [(0, 2), (0, 0)]))
    actual = attend(query, keys, values, tiles, tables, window)
    torch.testing.assert_close(actual, torch.cat(expected, 1).transpose(0, 1), atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(DEVICE.type == "cuda", reason="there every test runs in graphs")
def test_the_rows_that_fill_a_graph_change_nothing(codec, renderer, monkeypatch):
    def leaves_padding_unset(query, keys, values, tiles, *rest):
        output = attend_in_torch(query, keys, values, tiles, *rest)
        output[tiles[:, 1].sum() :] = torch.nan
        return output

    fed = feeds(some_codes(codec, 45), 9)
    expected = streamed(renderer, fed, 1)
    monkeypatch.setattr(Graphed, "padded", lambda self, rows: next(n for n in self._sizes if n >= rows))
    monkeypatch.setattr(stack_packed, "attend_in_torch", leaves_padding_unset)
    assert snr(streamed(Renderer(codec, DEVICE, torch.float32), fed, 1), expected) > EQUAL


def clients_of(server, codec, models=("mimo_vocoder",), hops=None):
    """Its calls go to the models in turn, as Triton's go to any instance."""
    turns = itertools.cycle(models)

    async def call(inputs, outputs):
        if hops is not None:
            hops.append(inputs)
        return await asyncio.to_thread(infer, server, next(turns), outputs, **inputs)

    return WholeClient(call, codec.config), StreamClient(call, codec.config)


async def listen(streams, fed, lookahead):
    with streams.stream(lookahead) as stream:
        return np.concatenate([await stream.feed(codes, last, time.monotonic()) for codes, last in fed])


def holds(server, model="mimo_vocoder"):
    return [labelled(server, name, model=model) for name in ("vocoder_streams", "vocoder_cached_frames")]


async def until(condition):
    await asyncio.to_thread(eventually, condition, 8)  # sooner than a state expires


def test_the_model_alone_equals_the_reference(mimo_server, codec, oracle):
    sequences = [some_codes(codec, frames) for frames in (15, 60, 1)]
    result = infer(mimo_server, "mimo_vocoder", codes=np.concatenate(sequences), lengths=[15, 60, 1])
    assert result["sample_rate"].tolist() == [24000]
    for codes, audio in zip(sequences, np.split(result["audio"], [15 * FRAME, 75 * FRAME]), strict=True):
        assert snr(audio, reference_audio(oracle, codes)) > EQUAL


@pytest.mark.long
def test_long_audio_starts_afresh_at_each_piece(mimo_server, codec, renderer, oracle):
    codes, (wholes, streams) = some_codes(codec, PIECE + 20), clients_of(mimo_server, codec)
    expected = np.concatenate([reference_audio(oracle, piece) for piece in (codes[:PIECE], codes[PIECE:])])
    assert snr(infer(mimo_server, "mimo_vocoder", codes=codes)["audio"], expected) > EQUAL
    assert snr(asyncio.run(wholes.audio(codes, 0)), expected) > EQUAL
    audio = asyncio.run(listen(streams, feeds(codes, 380), 3))
    assert snr(audio, expected) > 20
    assert snr(audio[PIECE * FRAME :], streamed(renderer, feeds(codes[PIECE:], 20), 3)) > EQUAL


def test_many_streams_share_hops_and_a_bad_one_harms_no_other(mimo_server, codec, renderer):
    hops, all_codes = [], [some_codes(codec, 20 + number) for number in range(16)]
    cases = [(feeds(codes, 4 + number % 5), number % 4) for number, codes in enumerate(all_codes)]
    (wholes, streams), bad = clients_of(mimo_server, codec, hops=hops), some_codes(codec, 12)
    bad[10, 2] = codec.config.codebook_size[2]  # the language model's empty id

    async def run():
        work = [listen(streams, feeds(bad, 4), 0), wholes.audio(bad, 0), wholes.audio(all_codes[0], 0)]
        results = await asyncio.gather(
            *work, *(listen(streams, *case) for case in cases), return_exceptions=True
        )
        await until(lambda: holds(mimo_server) == [0, 0])
        return results

    refused_stream, refused_whole, whole, *heard = asyncio.run(run())
    for error in (refused_stream, refused_whole):
        assert isinstance(error, InvalidArgumentError) and "channel 2" in str(error)
    assert snr(whole, *renderer(spans.whole(all_codes[0]))) > EQUAL
    for audio, codes, case in zip(heard, all_codes, cases, strict=True):
        assert len(audio) == len(codes) * FRAME
        assert snr(audio, streamed(renderer, *case)) > EQUAL
    assert max(len(hop.get("streams", ())) for hop in hops) > 10


def test_a_cancelled_stream_is_freed_even_if_its_release_overtakes_its_hop(mimo_server, codec):
    async def run():
        travelling, released, arrived = asyncio.Event(), asyncio.Event(), asyncio.Event()

        async def call(inputs, outputs):
            if "codes" in inputs:
                travelling.set()
                await released.wait()
            result = await asyncio.to_thread(infer, mimo_server, "mimo_vocoder", outputs, **inputs)
            released.set()
            if "codes" in inputs:
                await until(lambda: holds(mimo_server) == [1, PAGE])
                arrived.set()
            return result

        task = asyncio.create_task(
            listen(StreamClient(call, codec.config), feeds(some_codes(codec, 40), 20), 0)
        )
        await travelling.wait()
        task.cancel()
        await asyncio.wait_for(arrived.wait(), 30)
        await until(lambda: holds(mimo_server) == [0, 0])

    asyncio.run(run())


@pytest.mark.long
def test_any_instance_may_answer_and_what_it_is_left_with_expires(mimo_server, codec, renderer):
    fed = feeds(some_codes(codec, 50), 7)
    with copy_of(mimo_server, "mimo_vocoder", "other_vocoder", parameters={"mimo_cache_seconds": 2}) as other:
        audio = asyncio.run(listen(clients_of(mimo_server, codec, [other, "mimo_vocoder"])[1], fed, 1))
        assert snr(audio, streamed(renderer, fed, 1)) > EQUAL
        infer(mimo_server, other, codes=some_codes(codec, 8), streams=np.array([[5, 0, 8, 1]]))
        eventually(lambda: holds(mimo_server, other)[0] > 0, 30)
        eventually(lambda: holds(mimo_server, other) == holds(mimo_server) == [0, 0], 30)


def test_a_stream_refuses_a_bad_lookahead_and_a_change_of_channels(codec):
    for lookahead in (-1, full_lookahead(codec.config) + 1):
        refused = pytest.raises(InvalidArgumentError, match="lookahead must be from 0 to")
        with refused, StreamClient(None, codec.config).stream(lookahead):
            pass
    chunker = Chunker(codec.config, 1, 0)
    list(chunker.spans(some_codes(codec, 2), False))
    with pytest.raises(InvalidArgumentError, match="8 channels"):
        list(chunker.spans(some_codes(codec, 2, channels=4), False))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"lengths": [1]}, "codes is required"),
        ({"codes": NO_CODES}, "a length from 1"),
        ({"codes": np.full((2, 8), -1, np.int32)}, "has -1 in frame 0, but channel 0 takes 0 to"),
        ({"codes": np.full((2, 8), 5000, np.int32)}, "has 5000 in frame 0"),
        ({"codes": np.zeros((2, 0), np.int32)}, "channels"),
        ({"codes": np.zeros((2, 99), np.int32)}, "channels"),
        ({"codes": np.zeros((2, 8), np.int32), "lengths": [3]}, "adds up to 3"),
        ({"codes": np.zeros((600_000, 1), np.int32)}, "a length from 1"),
        ({"codes": np.zeros((2, 8), np.int32), "due": np.array([np.nan], np.float32)}, "due must be"),
        ({"codes": np.zeros((2, 8), np.int32), "streams": np.array([[1, 0, 3, 1]])}, "frames 0 to 3 of 2"),
        ({"codes": np.zeros((2, 8), np.int32), "streams": np.array([[1, 1, 1, 1]])}, "frames 1 to 1 of 2"),
        ({"codes": np.zeros((2, 8), np.int32), "streams": np.ones((2, 4), np.int64)}, "one row for each"),
        ({"codes": np.zeros((PIECE + 1, 8), np.int32), "streams": np.array([[1, 0, 1, 1]])}, "1 to 1500"),
    ],
)
def test_bad_input_is_named(mimo_server, inputs, message):
    with pytest.raises(InferenceServerException, match=message) as caught:
        infer(mimo_server, "mimo_vocoder", **inputs)
    assert caught.value.status() == "StatusCode.INVALID_ARGUMENT"
