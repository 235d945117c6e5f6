"""The pipeline, with a family whose words are numbers: "3" is three tokens, each a sample of that value."""

import asyncio
import contextlib
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.fakes import engines, settle, until
from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, NothingToSayError, TooLargeError
from tritone.serving import allowance, pace, pipeline, playback, timeline
from tritone.serving.playback import Playback, Urgency, fixed_chunk_size
from tritone.serving.steps import SpeechSteps
from tritone.serving.streaming_text import StreamingTextSession
from tritone.serving.timeline import Chunk, Timeline
from tritone.text.types import Segment

RATE, FOR_EVER = 100, 10**9


class Steps(SpeechSteps):
    segments_ahead = segments_per_job = 8
    decodes_ahead = True

    def __init__(self, client, text="", live=True, pause=0.0):
        inputs = {"text": tensors.of_strings([text])}
        super().__init__(types.SimpleNamespace(engine=client, sample_rate=RATE), inputs, live)
        self.pause, self.decoded, self.open_decoders = pause, [], 0

    async def split(self, inputs):
        if not (words := [w.strip(".") for w in tensors.string(inputs, "text").split() if w[0].isdigit()]):
            raise NothingToSayError
        return [Segment(word, word, self.pause) for word in words]

    async def condition(self):
        pass

    def job(self, segments):
        return {"lengths": np.int32([int(segment.reading) for segment in segments])}

    async def decode(self, generation, playback):
        sent, ends = 0, False
        self.open_decoders += 1
        try:
            while not ends:
                await generation.changed()
                ready, ends, value = generation.tokens, generation.finished, generation.ids()[0] + 1
                if value == 13:
                    raise InvalidArgumentError("unlucky")
                self.decoded += [value] * ends
                if ends or playback.wants(ready - sent):
                    yield Chunk(np.full(ready - sent, value, np.float32), ends_segment=ends)
                    sent = ready
        finally:
            self.open_decoders -= 1


def audio(chunks):
    return np.concatenate([chunk.audio for chunk in chunks]).tolist()


async def collect(chunks):
    return [chunk async for chunk in chunks]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("ahead", [False, True])
async def test_segments_are_heard_in_order_with_their_pauses_and_times(live, ahead):
    async with engines() as (client, _, _):
        steps = Steps(client, "60 2 5", live, pause=0.03)
        steps.decodes_ahead = ahead
        chunks = await collect(pipeline.speak(steps))
    assert audio(chunks) == [60] * 60 + [0] * 3 + [2] * 2 + [0] * 3 + [5] * 5 + [0] * 3
    times = [tuple(each) for chunk in chunks for each in chunk.times]
    assert times == [("60", 0, 0.6), ("2", 0.63, 0.65), ("5", 0.68, 0.73)]
    assert [chunk.last for chunk in chunks] == [False] * (len(chunks) - 1) + [True]
    assert (len(chunks) > 3) == live
    assert steps.decoded == ([2, 5, 60] if ahead else [60, 2, 5])


@pytest.mark.parametrize("per_job", [1, 8])
@pytest.mark.parametrize("live", [False, True])
async def test_only_a_few_segments_are_in_the_engine_and_the_playing_one_ranks_first(live, per_job):
    async with engines() as (client, [fake], _):
        steps = Steps(client, "4 " * 50, live)
        steps.segments_per_job = per_job
        assert len(audio(await collect(pipeline.speak(steps)))) == 200
    assert fake.most_at_once == 8
    assert [job.seed[0] for job in fake.added] == list(range(50))
    assert fake.deadlines[:8] == sorted(fake.deadlines[:8]) and fake.deadlines[0] < fake.deadlines[7]
    assert {deadline.live for deadline in fake.deadlines} == {live}


@pytest.mark.parametrize("live", [False, True])
async def test_a_segment_after_a_long_pause_is_due_much_later_but_before_it_is_heard(live):
    async with engines() as (client, [fake], _):
        await collect(pipeline.speak(Steps(client, "4 4", live, pause=30)))
    first, second = fake.deadlines
    assert 8 < second.at - first.at < 30


async def test_a_job_has_one_voice_and_a_decoder_knows_its_segment():
    class Voiced(Steps):
        async def split(self, inputs):
            return [Segment("2", voice=name, rate=rate) for rate, name in enumerate("aabaaa", 1)]

        def job(self, segments):
            jobs.append("".join(segment.voice for segment in segments))
            return super().job(segments)

        def decode(self, generation, playback):
            rates.append(playback.segment.rate)
            return super().decode(generation, playback)

    jobs, rates = [], []
    async with engines() as (client, [fake], _):
        steps = Voiced(client)
        steps.segments_per_job = 2
        await collect(pipeline.speak(steps))
    assert jobs == ["aa", "b", "aa", "a"]
    assert rates == [job.seed[0] + 1 for job in fake.added] == list(range(1, 7))


async def test_a_slow_reader_holds_the_work_back():
    async with (
        engines() as (client, [fake], _),
        contextlib.aclosing(pipeline.speak(Steps(client, "1 " * 99))) as chunks,
    ):
        await anext(chunks)
        await settle()
        assert len(fake.added) == 8


@pytest.mark.parametrize("how", ["closed", "cancelled"])
async def test_leaving_frees_every_job_and_decoder(how):
    async with engines() as (client, [fake], _):
        chunks = pipeline.speak(steps := Steps(client, f"{FOR_EVER} " * 20))
        await anext(chunks)
        if how == "closed":
            await chunks.aclose()
        else:
            reader = asyncio.create_task(collect(chunks))
            await settle()
            reader.cancel()
        await until(lambda: not fake.jobs)
    assert (len(fake.added), len(fake.aborted), steps.open_decoders) == (8, 8, 0)


async def test_a_failed_segment_ends_the_request_after_those_before_it():
    async with engines() as (client, [fake], _):
        heard = []
        with pytest.raises(InvalidArgumentError, match="unlucky"):
            async for chunk in pipeline.speak(Steps(client, f"3 13 {FOR_EVER}")):
                heard.append(chunk)
        await until(lambda: not fake.jobs)
    assert audio(heard) == [3] * 3


async def test_text_in_pieces_is_spoken_before_it_ends():
    async with engines() as (client, _, _):
        session, texts = StreamingTextSession(Steps(client), 100), []
        with session.utterance:
            reader, chunks = (
                asyncio.create_task(session.run(lambda: texts.append(1))),
                session.utterance.chunks(),
            )
            for piece in ("Now say 1", "1 times. And", " "):
                session.write(piece, last=False)
            heard = [await anext(chunks)]
            session.write("then 2 more. Nothing here. ", last=False)
            session.write('<break time="50ms"/>', last=True)
            heard += await collect(chunks)
            await reader
    assert audio(heard) == [11] * 11 + [2] * 2 + [0] * 5
    assert heard[-1].last and len(texts) == 2


def test_pieces_have_a_limit_and_an_end():
    session = StreamingTextSession(Steps(None), 10)
    session.write("123456", last=False)
    with pytest.raises(TooLargeError, match="11 characters"):
        session.write("78901", last=False)
    (session := StreamingTextSession(Steps(None), 10)).write("1", last=True)
    session.write("", last=True)
    with pytest.raises(InvalidArgumentError, match="after the last piece"):
        session.write("2", last=False)


@pytest.fixture
def clock(monkeypatch):
    now = types.SimpleNamespace(seconds=1000.0)
    for module in (pace, playback, timeline):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(monotonic=lambda: now.seconds))
    return now


def playing(live=True, priority=0):
    return Playback(Timeline(RATE), 0, 0, Urgency(live, priority), pace.RecentPeak())


def test_chunks_grow_while_the_listener_has_audio_in_hand(clock):
    first = playing()
    assert first.wants(1) and not playing(live=False).wants(1)
    assert not first._replace(number=1).wants(1)
    first.timeline.place(Segment(), Chunk(np.zeros(6000, np.float32)))
    assert first.wants(18_000) and not first.wants(17_999)
    assert [fixed_chunk_size(sent, 16) for sent in (0, 1, 2, 4, 16, 32)] == [1, 1, 2, 4, 16, 16]


@pytest.mark.parametrize(
    ("interval", "most_chunks"), [(0.004, 6), (0.05, 7), (0.2, 15), (0.3, 40), (0.36, 60)]
)
def test_a_stream_made_at_just_over_real_time_does_not_stall(clock, interval, most_chunks):
    """Each step makes 0.37 s of audio, and the first only 0.18 s. Decoding takes a tenth of the interval."""
    stream, sent, chunks = playing(), 0, 0
    for made in range(18, 2200, 37):
        stream.engine_interval.observe(interval)
        wanted = stream.wants(made - sent, interval / 10)
        clock.seconds += interval / 10
        assert not sent or clock.seconds < stream.timeline.underrun_at
        if wanted:
            stream.timeline.place(Segment(), Chunk(np.zeros(made - sent, np.float32)))
            sent, chunks = made, chunks + 1
        clock.seconds += interval * 0.9
    assert 0 < chunks <= most_chunks


def test_deadlines_follow_playback(clock):
    first = playing()
    second, third = (first._replace(number=n, characters_before=100 * n) for n in (1, 2))
    assert [each.job_deadline for each in (first, second, third)] == [(at, True) for at in (1000, 1002, 1004)]
    first.timeline.place(Segment("a" * 100), Chunk(np.zeros(7 * RATE, np.float32), ends_segment=True))
    assert (second.deadline, third.deadline) == (1007, 1009)
    assert playing(live=False).job_deadline == (1002, False)
    assert playing(priority=2).job_deadline == (1120, False)


@pytest.mark.parametrize("live", [False, True])
async def test_audio_ends_at_the_requests_limit_unless_it_is_taken_in_turns(live):
    async with engines() as (client, [fake], _):
        steps, heard = Steps(client, "60 " * 9, live), []
        steps.allowance.most_seconds = 2
        with pytest.raises(TooLargeError, match="limit of 2 s"):
            async for chunk in pipeline.speak(steps):
                heard.append(chunk)
        assert 180 <= len(audio(heard)) <= 200
        await until(lambda: not fake.jobs)
        steps = Steps(client, "60 " * 9, live)
        steps.allowance.most_seconds, steps.allowance.applies = 2, False
        assert len(audio(await collect(pipeline.speak(steps)))) == 540


async def test_a_text_that_is_sure_to_be_too_long_never_reaches_the_engine():
    async with engines() as (client, [fake], _):
        steps = Steps(client, "60 " * 30)
        steps.allowance.most_seconds = 2
        with pytest.raises(TooLargeError, match="limit of 2 s"):
            await anext(pipeline.speak(steps))
        await settle()
    assert not fake.added


@given(
    st.lists(st.tuples(st.integers(1, 30), st.sampled_from([0, 0.6, 30])), min_size=1, max_size=6),
    st.sampled_from([1, 100, 3000]),
)
def test_no_small_request_gets_much_audio_however_it_is_cut(pieces, forced):
    """Each piece is some segments with one pause. `forced` is the samples that min_tokens gives each."""

    class Forced(Steps):
        def least_seconds(self, segment):
            return forced / RATE

        async def decode(self, generation, playback):
            yield Chunk(np.ones(forced, np.float32), ends_segment=True)

    async def run():
        async with engines() as (client, _, _):
            with pipeline.Utterance(Forced(client)) as utterance, contextlib.suppress(TooLargeError):
                for number, (count, pause) in enumerate(pieces, 1):
                    utterance.add([Segment("1", "1", pause)] * count, last=number == len(pieces))
                return sum(len(chunk.audio) for chunk in await collect(utterance.chunks())) / RATE
        return 0

    asked = sum(count * (pause + forced / RATE) for count, pause in pieces)
    seconds = asyncio.run(run())
    assert seconds <= allowance.SPARE_SECONDS + sum(count for count, _ in pieces)
    assert seconds == pytest.approx(asked) or asked > allowance.SPARE_SECONDS
