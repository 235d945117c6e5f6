"""Request parameters and data URLs, as the inputs that they stand for."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import recording
from tritone.audio import data_urls
from tritone.core.errors import InvalidArgumentError
from tritone.serving.conventions import Conventions, timeout

TYPES = {
    "seed": "INT64",
    "top_k": "INT32",
    "top_p": "FP32",
    "voice": "STRING",
    "think": "BOOL",
    "session": "INT64",
}
INPUTS = [{"name": name, "data_type": f"TYPE_{TYPES[name]}", "dims": [1], "optional": True} for name in TYPES]


def inputs(given=None, **parameters):
    return Conventions({"input": INPUTS}).inputs(given or {}, json.dumps(parameters))


def test_parameters_take_their_inputs_types():
    found = inputs(seed=2**40, top_k="7", top_p=1, voice="Zoë", think="true")
    assert {name: (array.dtype, array.tolist()) for name, array in found.items()} == {
        "seed": (np.int64, [2**40]),
        "top_k": (np.int32, [7]),
        "top_p": (np.float32, [1]),
        "voice": (object, ["Zoë".encode()]),
        "think": (bool, [True]),
    }


def test_an_input_wins_and_other_parameters_are_left_alone():
    assert inputs({"seed": np.array([1])}, seed="x", session=5, tenant="blue") == {"seed": np.array([1])}


@pytest.mark.parametrize(
    ("name", "value"),
    [("top_k", 2**31), ("top_k", 1.5), ("top_k", True), ("top_p", "high"), ("voice", 3), ("think", 1)],
)
def test_a_parameter_of_the_wrong_kind_is_named(name, value):
    with pytest.raises(InvalidArgumentError, match=f"the parameter {name} must be"):
        inputs(**{name: value})


@pytest.mark.parametrize("value", [-1, 0.5, "5s", True])
def test_a_bad_timeout_is_named(value):
    with pytest.raises(InvalidArgumentError, match="microseconds"):
        timeout(0, json.dumps({"timeout": value}))


@given(
    st.binary(max_size=300),
    st.sampled_from([b"data:", b"DATA:audio/wav", b"data:audio/webm;codecs=opus"]),
    st.sampled_from([base64.b64encode, base64.encodebytes]),
)
def test_a_data_url_gives_its_file(file, start, encode):
    assert data_urls.recording(start + b";base64," + encode(file), "it") == file


def test_a_data_url_of_several_steps():
    file = np.random.default_rng(0).bytes(2_000_000)
    assert data_urls.recording(b"data:;base64," + base64.encodebytes(file), "it") == file


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3", "OGG", "AIFF", "AU", "CAF", "W64", "NIST"])
def test_a_file_stays_as_it_is(kind):
    file = recording(0.2, kind=kind)
    assert not data_urls.is_text(file) and data_urls.recording(file, "it") == file


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (b"data:audio/wav,RIFF", "not in base64"),
        (b"data:audio/wav;base64,UklG*g==", "damaged"),
        (b"data:audio/wav;base64,UklGR", "damaged"),
        (b"file:///me.wav", "no path or URL is opened"),
        (b"@me.wav", "no path or URL is opened"),
        (base64.b64encode(recording(0.1)), "data:audio/wav;base64,"),
    ],
    ids=range(6),
)
def test_what_is_not_a_data_url_is_named(item, cause):
    assert data_urls.is_text(item)
    with pytest.raises(InvalidArgumentError, match=f"^it .*{cause}"):
        data_urls.recording(item, "it")
