"""Qwen3-TTS's codec and speaker encoder against the reference, and streams against one pass."""

import io
import json
import shutil

import numpy as np
import pytest
import soundfile
import torch

from references.qwen3 import reference_audio, reference_codes, reference_model
from support import DATA, DEVICE, SIZE, recording, relative_error, snr
from tritone.core.errors import CheckpointError
from tritone.families.qwen3.checkpoint.codec_config import read_codec_config
from tritone.families.qwen3.cloning import Cloner, read_recordings
from tritone.families.qwen3.codec.decoder import Decoder
from tritone.families.qwen3.codec.renderer import Renderer
from tritone.families.qwen3.codec.spans import Span

FRAME = 1920


@pytest.fixture(scope="module")
def oracle(qwen3_folder):
    return reference_model(qwen3_folder, device=DEVICE.type)


@pytest.fixture(scope="module")
def decoder(qwen3_folder):
    return Decoder.load(qwen3_folder, read_codec_config(qwen3_folder))


@pytest.fixture(scope="module")
def cloner(qwen3_folder):
    return Cloner(qwen3_folder, read_codec_config(qwen3_folder), DEVICE)


def codes_of(frames, seed=0):
    return np.random.default_rng(seed).integers(0, 2048, (frames, 16), np.int32)


def one_pass(oracle, codes):
    return reference_audio(oracle.model.speech_tokenizer, codes)


def renderer_of(decoder, slots=8, dtype=torch.float32):
    return Renderer(decoder, DEVICE, dtype, capacity=24, slots=slots)


def streamed(renderer, sequences, cuts, reference=0):
    """Each sequence's audio, decoded side by side in chunks that end at its `cuts`."""
    audio = [[] for _ in sequences]
    edges = [[reference, *each, len(codes)] for codes, each in zip(sequences, cuts, strict=True)]
    for turn in range(max(map(len, edges)) - 1):
        spans = [
            Span(sequences[n][: each[turn + 1]], each[turn], reference, n, turn + 2 < len(each))
            for n, each in enumerate(edges)
            if turn + 1 < len(each)
        ]
        for span, samples in zip(spans, renderer(spans), strict=True):
            audio[span.stream].append(samples)
    return [np.concatenate(each) for each in audio]


def test_the_plain_decoder_equals_the_reference(oracle, decoder, record_property):
    codes = codes_of(80)  # more than the attention's window
    expected = one_pass(oracle, codes)
    record_property("snr", decibels := snr(decoder(torch.from_numpy(codes)).numpy(), expected))
    assert decibels > 80
    codes[:, 15] = codes[::-1, 15]
    assert snr(decoder(torch.from_numpy(codes)).numpy(), expected) < 40


def test_streams_equal_one_pass_however_they_are_cut(oracle, decoder, record_property):
    sequences = [codes_of(frames, seed) for seed, frames in enumerate((100, 9, 30, 1))]
    cuts = [[1, 2, 5, 80, 81, 95], range(1, 9), [26], []]
    renderer = renderer_of(decoder)
    for codes, audio in zip(sequences, streamed(renderer, sequences, cuts), strict=True):
        record_property("snr", decibels := snr(audio, one_pass(oracle, codes)))
        assert decibels > 80
    assert renderer.passes.decoded == 140 and not renderer.cache.streams
    without_state = np.concatenate(renderer([Span(sequences[1][:4]), Span(sequences[1][4:])]))
    assert snr(without_state, one_pass(oracle, sequences[1])) < 30


def test_a_voice_is_decoded_once_for_all_its_streams(oracle, decoder):
    voice, renderer = codes_of(78), renderer_of(decoder)
    sequences = [np.concatenate([voice, codes_of(5, seed)]) for seed in (1, 2, 3)]
    audio = streamed(renderer, sequences[:2], [[79], [81]], 78) + streamed(renderer, sequences[2:], [[]], 78)
    for codes, samples in zip(sequences, audio, strict=True):
        assert snr(samples, one_pass(oracle, codes)[78 * FRAME :]) > 80
    assert renderer.passes.decoded == 10 + 3 * 5  # a frame's samples depend on ten frames' latents before it


def test_a_state_that_is_lost_or_behind_or_foreign_is_rebuilt(oracle, decoder):
    codes, renderer = codes_of(40), renderer_of(decoder, slots=2)
    expected = one_pass(oracle, codes).reshape(-1, FRAME)

    def check(start, stop):
        [audio] = renderer([Span(codes[:stop], start, 0, 7, continues=True)])
        assert snr(audio, expected[start:stop].ravel()) > 80

    check(0, 3)
    check(20, 22)  # as when another instance has decoded the frames between
    check(20, 24)  # asked again
    for stream in (8, 9):
        renderer([Span(codes_of(2, stream), 0, 0, stream, continues=True)])
    assert renderer.cache.evicted == 1
    check(24, 30)
    renderer([Span(codes_of(30, 1), 29, 0, 7, continues=True)])  # another caller with the same id
    check(30, 40)
    renderer.release([7])
    assert list(renderer.cache.streams) == [9]
    renderer.expire(0)
    assert not renderer.cache.streams


def test_a_slot_that_held_nan_is_as_good_as_new(oracle, decoder):
    codes, renderer = codes_of(14), renderer_of(decoder)
    with torch.inference_mode():
        renderer.passes._backend.state.fill_(torch.nan)
    whole, late = renderer([Span(codes), Span(codes, start=12)])
    assert snr(whole, one_pass(oracle, codes)) > 80 and snr(late, whole[12 * FRAME :]) > 80


@pytest.mark.parametrize(
    ("dtype", "least"), [pytest.param(torch.float16, 45, marks=pytest.mark.long), (torch.bfloat16, 30)]
)
def test_half_precision_stays_close(oracle, decoder, dtype, least, record_property):
    codes = codes_of(6)
    [audio] = streamed(renderer_of(decoder, dtype=dtype), [codes], [[1, 3]])
    record_property("snr", decibels := snr(audio, one_pass(oracle, codes)))
    assert least < decibels < 80


@pytest.mark.parametrize("source", ["tone", pytest.param("speech", marks=pytest.mark.long)])
def test_a_voice_equals_the_references(oracle, cloner, source, record_property):
    if source == "tone":
        samples, _ = soundfile.read(io.BytesIO(recording(0.71, rate=24000)), dtype="float32")
    elif not (files := sorted((DATA / "ljspeech").glob("*.flac"))[:2]):
        pytest.skip(f"the recordings are not in {DATA}")
    else:  # longer than the encoder's window of 10 s
        samples = read_recordings([file.read_bytes() for file in files], True, False, False)
    voice = cloner.clone(samples, "Any words.")
    expected = reference_codes(oracle.model.speech_tokenizer, samples)
    assert voice.reference_codes.shape == expected.shape == (-(-len(samples) // FRAME), 16)
    # Where two vectors are equally near, rounding picks one, and the frame's later codes follow.
    record_property("equal frames", equal := (voice.reference_codes == expected).all(1).mean())
    assert equal >= (1 if SIZE == "small" and source == "tone" else 0.97)
    embedding = oracle.model.extract_speaker_embedding(samples, 24000).cpu().numpy()
    record_property("error", error := relative_error(voice.speaker_embedding, embedding))
    assert error < 1e-3

    other = cloner.clone(samples[::-1].copy(), "Any words.")
    assert (other.reference_codes == expected).all(1).mean() < 0.5
    assert relative_error(other.speaker_embedding, embedding) > 3e-3


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("decoder_config", {"hidden_act": "gelu"}, "hidden_act must be 'silu'"),
        ("decoder_config", {"upsample_rates": [8, 5, 4]}, "must have the same frames"),
        ("decoder_config", {"latent_dim": 48}, "decoder.pre_conv.conv.weight has shape"),
        ("encoder_config", {"num_key_value_heads": 1}, "num_key_value_heads must be"),
    ],
)
def test_a_codec_of_another_form_is_refused(qwen3_folder, tmp_path, part, change, message):
    file = shutil.copytree(qwen3_folder / "speech_tokenizer", tmp_path / "speech_tokenizer") / "config.json"
    config = json.loads(file.read_text())
    file.write_text(json.dumps(config | {part: config[part] | change}))
    with pytest.raises(CheckpointError, match=message):
        Decoder.load(tmp_path, read_codec_config(tmp_path))
