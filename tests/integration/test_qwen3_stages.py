"""Qwen3-TTS's conditioning, voice store and codec, each called alone."""

import numpy as np
import pytest
import torch
from tritonclient.utils import InferenceServerException

from support import copy_of, eventually, infer, labelled, recording, snr
from support import qwen3_server as support
from tritone.families.qwen3.checkpoint.codec_config import read_codec_config
from tritone.families.qwen3.codec.decoder import Decoder
from tritone_client import Client, InvalidArgument, NotFound

FRAME = 1920
VOICE, SAID = recording(0.5, 200), "Ça va."
CODES = np.random.default_rng(0).integers(0, 2048, (40, 16), np.int32)  # more than a pass holds on a CPU
CONDITIONING, STORE = {"model": "qwen3_conditioning"}, {"model": "qwen3_voices"}


@pytest.fixture(scope="module")
def client(qwen3_server):
    with Client(qwen3_server.address.grpc_url, timeout=120) as client:
        yield client


def same(voice, other):
    return (
        np.allclose(voice.speaker_embedding, other.speaker_embedding, atol=1e-4)
        and np.array_equal(voice.reference_codes, other.reference_codes)
        and voice.reference_text == other.reference_text
    )


def test_a_transcript_adds_the_recordings_codes(client):
    plain, full = (
        client.clone(VOICE, **CONDITIONING),
        client.clone(VOICE, reference_text=SAID, **CONDITIONING),
    )
    assert plain.reference_codes is None and plain.preset is None and plain.checkpoint
    assert full.reference_codes.shape == (7, 16) and full.reference_text == SAID
    assert np.allclose(plain.speaker_embedding, full.speaker_embedding, atol=1e-4)
    assert not same(plain, client.clone(recording(0.5, 90), **CONDITIONING))
    assert client.clone("", **CONDITIONING).preset == ""


def test_a_stored_voice_keeps_its_transcript_and_can_be_replaced(client):
    def speech(voice):
        return client.speak("Hello.", model="qwen3", voice=voice, seed=1, max_tokens=2).samples

    made = client.clone(VOICE, reference_text=SAID, **CONDITIONING)
    client.add_voice("Zoë", VOICE, reference_text=SAID, **STORE)
    client.add_voice("copy", "Zoë", **STORE)
    client.add_voice("tensors", made, **STORE)
    assert all(same(client.clone(name, **CONDITIONING), made) for name in ("Zoë", "copy", "tensors"))
    assert snr(before := speech("Zoë"), speech(made)) > 60
    client.add_voice("Zoë", recording(0.5, 90), replace=True, **STORE)
    assert snr(speech("Zoë"), before) < 20
    for name in ("Zoë", "copy", "tensors"):
        assert (name, "stored") in [(voice.name, voice.kind) for voice in client.voices(**STORE)]
        client.remove_voice(name, **STORE)
    with pytest.raises(NotFound, match="does not exist"):
        speech("Zoë")


@pytest.mark.long
def test_another_checkpoint_clones_a_stored_voice_again_and_a_preset_has_no_tensors(
    qwen3_server, client, tmp_path
):
    def other(kind):
        parameters = {"qwen3_model": support.write(tmp_path / kind, kind, "0b6")}
        return copy_of(qwen3_server, "qwen3_conditioning", kind, parameters=parameters)

    client.add_voice("kept", VOICE, reference_text=SAID, **STORE)
    client.add_voice("private", VOICE, keep_audio=False, **STORE)
    with other("base") as model:
        again = client.clone("kept", model=model)
        assert same(again, client.clone(VOICE, reference_text=SAID, model=model))
        assert again.checkpoint != client.clone("kept", **CONDITIONING).checkpoint
        with pytest.raises(InvalidArgument, match="recordings were not kept"):
            client.clone("private", model=model)
    with other("custom_voice") as model:
        assert [client.clone(name, model=model).preset for name in ("", "Vivian")] == ["ryan", "vivian"]
        with pytest.raises(InvalidArgument, match="needs a Base checkpoint"):
            client.clone(VOICE, model=model)
        with pytest.raises(NotFound, match="not a preset"):
            client.clone("kept", model=model)
    for name in ("kept", "private"):
        client.remove_voice(name, **STORE)


def test_the_codec_gives_one_pass_whole_streamed_and_after_a_voice(qwen3_server, qwen3_folder):
    def decoded(frames, **inputs):
        return infer(qwen3_server, "qwen3_codec", codes=CODES[:frames], **inputs)["audio"]

    def streams():
        return labelled(qwen3_server, "vocoder_streams", model="qwen3_codec")

    expected = Decoder.load(qwen3_folder, read_codec_config(qwen3_folder))(torch.from_numpy(CODES)).numpy()
    assert snr(decoded(40), expected) > 80
    assert snr(decoded(6, reference_lengths=4), expected[4 * FRAME : 6 * FRAME]) > 80
    chunks = [decoded(stop, streams=np.array([[5, start, 1]])) for start, stop in ((0, 1), (1, 4))]
    assert snr(np.concatenate(chunks), expected[: 4 * FRAME]) > 80
    eventually(lambda: streams() == 1, 20)
    infer(qwen3_server, "qwen3_codec", release=np.array([5]))
    eventually(lambda: streams() == 0, 20)


@pytest.mark.parametrize(
    ("stage", "inputs", "cause"),
    [
        ("codec", {"codes": CODES[:, :8].copy()}, "must have 16 columns"),
        ("codec", {"codes": CODES + 2048}, "codes from 0 to 2047"),
        ("codec", {"codes": CODES, "reference_lengths": 40}, "before its end"),
        ("codec", {"codes": CODES, "reference_lengths": [1, 1]}, "one row for each sequence"),
        ("conditioning", {"reference_audio": b"not audio"}, r"reference_audio\[0\]"),
        ("conditioning", {"reference_audio": recording(0.1)}, "lasts 0.10 s"),
        ("conditioning", {"reference_audio": VOICE, "voice": "Ada"}, "only one of"),
        ("conditioning", {"reference_text": SAID}, "needs reference_audio"),
        ("conditioning", {"speaker_embedding": np.zeros(3, np.float32)}, "speaker_embedding"),
        (
            "conditioning",
            {"reference_audio": recording(61, rate=4000), "reference_text": SAID},
            "60 s in all",
        ),
        ("voices", {"action": "add", "name": "Ada"}, "add needs reference_audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stage_names_what_is_wrong(qwen3_server, stage, inputs, cause):
    with pytest.raises(InferenceServerException, match=f"invalid argument.*{cause}"):
        infer(qwen3_server, f"qwen3_{stage}", **inputs)
