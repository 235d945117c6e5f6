"""MiMo's encoder: its codes against the reference's, its queue, and its model in a real server."""

import asyncio
import dataclasses
import io
import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import soundfile
import torch
import torchaudio
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException

from references.mimo import reference_codec
from support import DEVICE, infer, relative_error, snr
from tritone.audio.blocks import overlapping, reflected
from tritone.audio.decode import decode_blocks
from tritone.audio.resample import resample, resample_blocks
from tritone.core.errors import CheckpointError, TooLargeError
from tritone.families.mimo.checkpoint.codec import Checkpoint
from tritone.families.mimo.codec.encoder import Encoder, Piece
from tritone.families.mimo.codec.mel import Mel
from tritone.families.mimo.codec.recordings import RecordingBatcher

RATE = 24000


def sound(samples, channels=1, seed=0):
    """Noise whose loudness wanders, so that no two frames are alike."""
    random = np.random.default_rng([samples, seed])
    level = 10 ** np.repeat(random.uniform(-3, -0.7, samples // 700 + 1), 700)[:samples, None]
    return (random.normal(size=(samples, channels)) * level).astype(np.float32)


def written(samples, rate=RATE, kind="WAV", subtype="FLOAT"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


@pytest.fixture(scope="module")
def codec(mimo_folder):
    return Checkpoint(str(mimo_folder / "tokenizer"))


@pytest.fixture(scope="module")
def mel(codec):
    return Mel(codec.config)


@pytest.fixture(scope="module")
def encoder(codec):
    return Encoder(codec, DEVICE, torch.float32)


@pytest.fixture(scope="module")
def encode(mel, encoder):
    """A file's codes, each piece in a pass of its own."""
    return lambda file, channels=8: np.concatenate(
        [encoder([Piece(rows, channels)])[0] for rows in mel.pieces(file, "it")]
    )


def reference_mel(file):
    samples, rate = soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True)
    samples = torchaudio.functional.resample(torch.from_numpy(samples).mean(1), rate, RATE)
    spectrogram = torchaudio.transforms.MelSpectrogram(RATE, 960, 960, 240, n_mels=128, power=1.0)
    return spectrogram(samples).clip(min=1e-7).log().T


@pytest.fixture(scope="module")
def expected(mimo_folder):
    """The reference's codes of every codebook. Its batches leak, so it gets one piece at a time."""
    oracle = reference_codec(mimo_folder).encoder

    def codes(file):
        pieces = reference_mel(file).split(6000)
        each = [oracle.encode(rows, torch.tensor([len(rows)]), return_codes_only=True)[0] for rows in pieces]
        return torch.cat(each, 1).T.numpy()

    return codes


@pytest.mark.parametrize("samples", [481, 719, *range(720, 2640, 240), 23999, 24000, 24240, 24480, 120_001])
def test_codes_equal_the_references(encode, expected, samples):
    file = written(sound(samples))
    codes = encode(file)
    assert codes.shape == (-(-(1 + samples // 240) // 4), 8)
    assert np.array_equal(codes, expected(file)[:, :8])


@pytest.mark.parametrize(
    ("rate", "channels", "seconds"), [(8000, 1, 2), (16000, 2, 10), (22050, 1, 1.3), (44100, 2, 21.7)]
)
def test_other_rates_and_stereo(encode, expected, rate, channels, seconds):
    file = written(sound(int(rate * seconds), channels), rate)
    assert np.array_equal(encode(file), expected(file)[:, :8])


@pytest.mark.parametrize(("rate", "samples"), [(RATE, 60 * RATE), (16000, 61 * 16000 + 170)])
def test_more_than_one_piece(mel, encode, expected, rate, samples):
    file = written(sound(samples), rate)
    assert len(list(mel.pieces(file, "it"))) == 2
    assert np.array_equal(encode(file), expected(file)[:, :8])


@pytest.mark.parametrize("samples", [60 * RATE - 240, 60 * RATE - 1, 60 * RATE + 239, 120 * RATE + 500])
def test_pieces_are_cut_from_the_whole_recordings_mel(mel, samples):
    file = written(sound(samples))
    for actual, wanted in zip(mel.pieces(file, "it"), reference_mel(file).split(6000), strict=True):
        torch.testing.assert_close(actual, wanted, atol=1e-4, rtol=0)


def test_silence_and_every_codebook(codec, encode, expected):
    for samples in (np.zeros(RATE), sound(RATE)):
        assert np.array_equal(
            encode(written(samples), codec.config.num_quantizers), expected(written(samples))
        )


@pytest.mark.parametrize("change", [{"encoder_skip_layer_id": 2}, {"rope_theta": 100}, {"fmax": 11000}])
def test_the_comparison_can_fail(codec, expected, change):
    wrong, file = Checkpoint(codec.ref), written(sound(5 * RATE))
    wrong.config = dataclasses.replace(codec.config, **change)
    [rows] = Mel(wrong.config).pieces(file, "it")
    [codes] = Encoder(wrong, DEVICE, torch.float32)([Piece(rows, 8)])
    assert (codes != expected(file)[:, :8]).mean() > 0.02


def test_a_batch_gives_what_each_piece_gives_alone(mel, encoder):
    [rows] = mel.pieces(written(sound(20 * RATE)), "it")
    lengths = [1, 501, 2, 3, 4, 5, 6, 7, 8, 302, 99, 1]
    batch = [Piece(part, 1 + at % 8) for at, part in enumerate(rows[: sum(lengths)].split(lengths))]
    for piece, codes in zip(batch, encoder(batch), strict=True):
        assert codes.shape[1] == piece.channels
        assert np.array_equal(codes, encoder([piece])[0])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_16_bits_are_close_and_blind_to_neighbours(codec, mel, encoder, dtype):
    """On a GPU this is the packed kernel, which float32 never uses."""
    [rows] = mel.pieces(written(sound(3 * RATE)), "it")
    rows, lengths, narrow = rows.to(DEVICE), [101, 77, 123], Encoder(codec, DEVICE, dtype)
    exact, frames = encoder.features(rows, lengths)
    close, _ = narrow.features(rows.to(dtype), lengths)
    assert snr(close.float().cpu().numpy(), exact.cpu().numpy()) > 20
    others = torch.cat([-rows[:101], rows[101:178], -rows[178:]])
    among_others, _ = narrow.features(others.to(dtype), lengths)
    same = [torch.equal(a, b) for a, b in zip(close.split(frames), among_others.split(frames), strict=True)]
    assert same == [False, True, False]
    assert narrow([Piece(rows.cpu(), 8)])[0].shape == (76, 8)


def cut(samples, cuts):
    return np.split(samples, sorted(at % (len(samples) + 1) for at in cuts))


@given(st.integers(6, 90), st.lists(st.integers(0, 90)), st.integers(1, 20), st.integers(0, 9))
def test_windows_do_not_depend_on_the_blocks(length, cuts, step, overlap):
    samples = np.arange(length, dtype=np.float32)
    padded = np.pad(samples, 5, "reflect")
    windows = list(overlapping(reflected(cut(samples, cuts), 5), step, overlap))
    assert len(windows) == -(-(len(padded) - overlap) // step)
    for number, (window, last) in enumerate(windows):
        assert np.array_equal(window, padded[number * step :][: step + overlap])
        assert last == (number == len(windows) - 1)


@settings(max_examples=25)
@given(
    st.sampled_from([4000, 11025, 23999, 24000, 44100, 44101, 96000]),
    st.sampled_from([0, 10, 20]),
    st.integers(-400, 400),
    st.lists(st.integers(0, 10**7), max_size=4),
)
def test_resampling_in_blocks_equals_resampling_at_once(rate, seconds, more, cuts):
    samples = sound(max(1, abs(rate * seconds + more)))[:, 0]
    joined = np.concatenate(list(resample_blocks(cut(samples, cuts), rate, RATE)))
    assert relative_error(joined, resample(torch.from_numpy(samples), rate, RATE).numpy()) < 1e-4


def test_an_mp3_in_blocks_equals_one_read():
    file = written(sound(10 * 44100, 2), 44100, "MP3", None)
    blocks = [block for block, _ in decode_blocks(file, "it")]
    assert len(blocks) > 3
    assert snr(np.concatenate(blocks), soundfile.read(io.BytesIO(file), dtype="float32")[0].mean(1)) > 100


def test_a_file_that_ends_early_gives_what_is_there():
    pytest.importorskip("av")
    file = written(sound(40 * RATE), RATE, "FLAC", "PCM_16")
    samples = np.concatenate([block for block, _ in decode_blocks(file[: len(file) * 3 // 4], "it")])
    assert len(samples) / RATE == pytest.approx(30, abs=1)
    assert np.array_equal(samples, soundfile.read(io.BytesIO(file), len(samples), dtype="float32")[0])


def silence(minutes):
    with soundfile.SoundFile(file := io.BytesIO(), "w", 16000, 1, format="FLAC") as flac:
        for _ in range(minutes):
            flac.write(np.zeros(60 * 16000, np.int16))
    return file.getvalue()


def test_memory_does_not_grow_with_the_recording(mel):
    file = silence(12)  # 69 MB of float32 at 24 kHz
    tracemalloc.start()
    rows = sum(len(piece) for piece in mel.pieces(file, "it"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 12 * 6000 + 1
    assert peak < 25_000_000


class Queue:
    """`RecordingBatcher` before an encoder that is held back, and notes the rows of each batch."""

    def __init__(self, mel, most_seconds=3600):
        self.batches, self.go, self._reader = [], asyncio.Event(), ThreadPoolExecutor(1)
        self._recordings = RecordingBatcher(mel, self._encode, self._reader, 120, most_seconds)

    async def _encode(self, batch, due):
        self.batches.append([len(piece.mel) for piece in batch])
        await self.go.wait()
        return [np.zeros((len(piece.mel), 1)) for piece in batch]

    async def send(self, *files):
        """Returns once the request has read all that it will."""
        task = asyncio.create_task(self._recordings.encode(dict(zip("abc", files, strict=False)), 1))
        await self.settle()
        return task

    async def settle(self):
        for _ in range(20):
            await asyncio.wrap_future(self._reader.submit(int))


def test_short_recordings_pass_a_long_one_and_share_its_batches(mel):
    async def scenario():
        queue = Queue(mel)
        tasks = [await queue.send(file) for file in (silence(5), written(sound(RATE)), written(sound(RATE)))]
        queue.go.set()
        return queue.batches, [len(codes) for [codes] in await asyncio.gather(*tasks)]

    batches, rows = asyncio.run(scenario())
    assert batches[:2] == [[6000], [101, 101, 6000]]
    assert rows == [30001, 101, 101]


def test_cancelling_drops_the_waiting_pieces(mel):
    async def scenario():
        queue = Queue(mel)
        long, short = await queue.send(silence(5)), await queue.send(written(sound(RATE)))
        long.cancel()
        await queue.settle()
        queue.go.set()
        await short
        await queue.settle()
        return queue.batches

    assert asyncio.run(scenario()) == [[6000], [101]]


def test_the_limit_counts_all_of_a_requests_files(mel):
    async def scenario():
        queue, second = Queue(mel, most_seconds=2), written(sound(RATE))
        queue.go.set()
        assert len(await (await queue.send(second, second))) == 2
        with pytest.raises(TooLargeError, match=r"^b takes .* limit of 2 s"):
            await (await queue.send(second, written(sound(RATE + 240))))

    asyncio.run(scenario())


@pytest.fixture
def copied(codec, tmp_path):
    return shutil.copytree(codec.folder, tmp_path / "copy")


@pytest.mark.parametrize(
    "change",
    [
        *({"activation_function": "relu"}, {"ln_type": "RMSNorm"}, {"vocoder_padding": "center"}),
        *({"rope_type": "yarn"}, {"position_embedding_type": "sinusoidal"}, {"rope_theta": "high"}),
        *({"encoder_causal": True}, {"decoder_causal": False}, {"avg_pooler": 1}, {"kernel_size": 5}),
        *({"encoder_attn_window_size": [8, 8]}, {"decoder_attn_window_size": [64, 0]}),
        *({"vocoder_attn_window_size": [-1, -1]}, {"encoder_skip_layer_id": 99}, {"d_model": None}),
        *({"encoder_attention_heads": 7}, {"codebook_size": []}, {"window_size": 4096}, {"fmax": 0}),
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_value_that_is_not_implemented_is_refused_by_name(copied, change):
    path = copied / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(CheckpointError, match=f"^{next(iter(change))} in .* must be"):
        Checkpoint(str(copied))


def test_another_models_folder_is_refused(mimo_folder):
    with pytest.raises(CheckpointError, match="has no sampling_rate: is it MiMo's audio tokenizer"):
        Checkpoint(str(mimo_folder / "llm"))


@pytest.mark.parametrize(
    "name", ["encoder.layers.1.fc1.bias", "encoder.quantizer.vq.layers.3._codebook.embed"]
)
def test_only_the_encoders_tensors_are_needed_and_a_bad_one_is_named(codec, copied, name):
    def load(weights):
        safetensors.torch.save_file(weights, copied / "model.safetensors")
        return Encoder(Checkpoint(str(copied)), DEVICE, torch.float32)

    half = {f"encoder.{key}": tensor.clone() for key, tensor in codec.weights("encoder.").items()}
    assert load(half)([Piece(torch.zeros(8, 128), 8)])[0].shape == (2, 8)
    with pytest.raises(CheckpointError, match=f"{name} has shape"):
        load(half | {name: half[name][1:]})
    with pytest.raises(CheckpointError, match=f"no tensor named {name}"):
        load({key: tensor for key, tensor in half.items() if key != name})


def test_the_server_gives_the_references_codes(mimo_server, expected):
    files = [written(sound(30_000, 2), 44100), written(sound(61 * 8000), 8000), written(sound(481))]
    wanted = [expected(file) for file in files]
    outputs = infer(mimo_server, "mimo_encoder", audio_files=files)
    assert outputs["lengths"].tolist() == [len(codes) for codes in wanted]
    assert np.array_equal(outputs["codes"], np.concatenate(wanted)[:, :8])
    outputs = infer(mimo_server, "mimo_encoder", audio_files=files[:2], channels=3, first_seconds=2)
    start = expected(written(sound(61 * 8000)[:16000], 8000))
    assert np.array_equal(outputs["codes"], np.concatenate([wanted[0], start])[:, :3])


def test_requests_at_once_give_what_they_give_alone_among_bad_ones(mimo_server, encode):
    files = [written(sound(500 + 2111 * number)) if number % 8 else b"noise" for number in range(32)]
    with ThreadPoolExecutor(32) as pool:
        calls = [pool.submit(infer, mimo_server, "mimo_encoder", audio_files=[file]) for file in files]
    for file, call in zip(files, calls, strict=True):
        if file == b"noise":
            assert "is not audio" in str(call.exception())
        else:
            assert np.array_equal(call.result()["codes"], encode(file))


GOOD = written(sound(1000))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"audio_files": [GOOD, b"<html>"]}, r"audio_files\[1\] is not audio"),
        ({"audio_files": [b""]}, r"audio_files\[0\] is not audio"),
        ({"audio_files": [written(sound(480))]}, "lasts 20 ms; it must be longer than 20 ms"),
        ({"audio_files": [written(sound(1), 48000)]}, "must be longer than 20 ms"),
        ({"audio_files": [written(np.zeros(0))]}, "has no samples"),
        ({"audio_files": [written(np.r_[np.zeros(RATE), np.nan])]}, "not finite"),
        ({"audio_files": [written(np.full(RATE, 3e38))]}, "far too loud"),
        ({"audio_files": [written(sound(1000), 1000)]}, "1000 Hz"),
        ({"audio_files": np.array([], object)}, "1 to 1,024 files, not 0"),
        ({"audio_files": [b"a"] * 1025}, "1 to 1,024 files, not 1,025"),
        ({"audio_files": [GOOD], "channels": 0}, "channels must be from 1 to"),
        ({"audio_files": [GOOD], "channels": 21}, "channels must be from 1 to"),
        ({"audio_files": [GOOD], "first_seconds": -1}, "first_seconds must be from 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(mimo_server, inputs, message):
    with pytest.raises(InferenceServerException, match=message) as caught:
        infer(mimo_server, "mimo_encoder", **inputs)
    assert "INVALID_ARGUMENT" in caught.value.status()
