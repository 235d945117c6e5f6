"""Each segment's text and time, and the pauses between segments, on all three entry models."""

import itertools

import numpy as np
import pytest

from support import infer, joined, sentence, snr
from tritone_client import InvalidArgument

TEXT = '<break time="250ms"/>Café for $5.\n\nDr. Hale left. <break time="1.5s"/> The end.<break time="0.1s"/>'
SETTINGS = {"min_tokens": 40, "max_tokens": 40, "seed": 2, "speed": 1.25}


@pytest.fixture(scope="module")
def whole(client):
    return client.speak(TEXT, **SETTINGS)


def test_segments_have_their_written_text_and_their_pauses(whole):
    first, second, third = whole.segments
    assert [segment.text for segment in whole.segments] == ["Café for $5.", "Dr. Hale left.", "The end."]
    assert first.start == 0.25
    assert 0.3 < second.start - first.end < 1.5
    assert third.start - second.end == pytest.approx(1.5)
    assert whole.seconds - third.end == pytest.approx(0.1)


def test_there_is_sound_during_the_segments_and_only_then(whole):
    during = np.zeros(len(whole.samples), bool)
    for segment in whole.segments:
        during[round(segment.start * whole.sample_rate) : round(segment.end * whole.sample_rate)] = True
    assert np.array_equal(whole.samples != 0, during)


def test_the_ensemble_has_the_same_audio_and_times(client, whole):
    ensemble = client.speak(TEXT, model="xtts_ensemble", **SETTINGS)
    assert ensemble.segments == whole.segments
    assert snr(ensemble.samples, whole.samples) > 60


def test_a_stream_reports_each_segment_with_the_chunk_in_which_it_ends(client, whole):
    chunks = list(client.stream(TEXT, **SETTINGS))
    assert snr(joined(chunks), whole.samples) > 60
    assert tuple(segment for chunk in chunks for segment in chunk.segments) == whole.segments
    edges = np.cumsum([0, *(len(chunk.samples) for chunk in chunks)]) / whole.sample_rate
    for chunk, (start, end) in zip(chunks, itertools.pairwise(edges), strict=True):
        assert all(start < segment.end <= end for segment in chunk.segments)


def test_a_text_that_is_long_enough_to_go_to_the_text_stage(client):
    lines = [sentence(number) for number in range(40)]
    request = {"text": "\n\n".join(lines), "pronunciations": {"Line": "row"}, "max_tokens": 2, "seed": 0}
    bls, ensemble = (client.speak(model=model, **request) for model in ("xtts", "xtts_ensemble"))
    assert [segment.text for segment in bls.segments] == lines
    assert bls.segments == ensemble.segments
    assert snr(bls.samples, ensemble.samples) > 60


@pytest.mark.parametrize("model", ["xtts", "xtts_stream", "xtts_ensemble"])
@pytest.mark.parametrize("listing", [{"SQL": "sequel\nserver"}, "SQL = sequel server\n"])
def test_pronunciations_change_the_speech_but_not_the_caption(client, model, listing):
    request = {"text": "I like SQL.", "model": model, "pronunciations": listing, **SETTINGS}
    chunks = list(client.stream(**request)) if model == "xtts_stream" else [client.speak(**request)]
    assert snr(joined(chunks), client.speak("I like sequel server.", **SETTINGS).samples) > 60
    assert [segment.text for segment in chunks[-1].segments] == ["I like SQL."]


def test_a_word_that_a_listing_cannot_hold_is_refused(client):
    with pytest.raises(InvalidArgument, match="'a=b'"):
        client.speak("Hello.", pronunciations={"a=b": "equal"})


@pytest.mark.parametrize("model", ["xtts", "xtts_ensemble"])
@pytest.mark.parametrize("output", ["segment_text", "segment_times"])
def test_one_output_alone(server, model, output):
    assert list(infer(server, model, [output], text="Hello.", max_tokens=2)) == [output]
