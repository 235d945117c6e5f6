"""Recordings as people have them: every format, broken ones, long ones, and quiet ones."""

import contextlib
import io
import socket
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from support import DATA, recording, relative_error, snr
from tritone.audio import tidy
from tritone.audio.decode import decode
from tritone.core.errors import InvalidArgumentError
from tritone.families.xtts.reference import RATE, read_reference
from tritone.families.xtts.voice import CloningOptions

PLAIN = CloningOptions(30, 4, 30, False)
TRIMMED, LEVELLED = PLAIN._replace(trim_silence=True), PLAIN._replace(level_loudness=True)


def tone(seconds=1.0, rate=48000):
    return soundfile.read(io.BytesIO(recording(seconds, rate=rate)), dtype="float32")[0]


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, 10 ** (level / 20), int(seconds * RATE)).astype(np.float32)


def written(samples, rate=RATE, kind="WAV", subtype="FLOAT"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


class Pipe(io.BytesIO):
    """A muxer that cannot seek leaves the length out of the header, as a browser's recorder does."""

    def seekable(self):
        return False


def encoded(
    container, codec, rate=48000, layout="mono", seconds=1.0, file=io.BytesIO, video=False, **options
):
    with av.open(data := file(), "w", container, options) as output:
        picture = output.add_stream("mpeg4", 10, width=16, height=16) if video else None
        sound = output.add_stream(codec, rate, layout=layout) if codec else None
        if picture:
            output.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")) + picture.encode())
        if sound:
            samples = np.repeat(tone(seconds, rate), av.AudioLayout(layout).nb_channels)
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            output.mux(sound.encode(frame) + sound.encode())
    return data.getvalue()


def likeness(samples, expected):
    """In decibels, after the delay that a lossy codec may add."""
    part = expected[2000:6000]
    delay = np.correlate(samples[2000:8400], part).argmax()
    return snr(samples[2000 + delay :][: len(part)], part)


@pytest.mark.parametrize(
    ("kind", "subtype", "decibels"),
    [
        *(("WAV", name, 25) for name in ("PCM_U8", "ULAW")),
        *((kind, "PCM_16", 75) for kind in ("WAV", "FLAC")),
        *((kind, "PCM_24", 110) for kind in ("WAV", "WAVEX", "FLAC")),
        *(("WAV", name, 110) for name in ("PCM_32", "FLOAT", "DOUBLE")),
    ],
)
@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (44100, 2), (96000, 7)])
def test_lossless_formats(kind, subtype, decibels, rate, channels):
    expected = tone(0.4, rate)
    mixed = expected[:, None] * np.arange(1, channels + 1) / channels
    samples, found = decode(written(mixed, rate, kind, subtype), 30, "it")
    assert found == rate
    assert snr(samples, mixed.mean(1)) > decibels


COMPRESSED = {
    "mp3": ("mp3", "libmp3lame", {"rate": 44100, "layout": "stereo"}),
    "mp3, streamed": ("mp3", "libmp3lame", {"rate": 16000, "file": Pipe}),
    "opus": ("opus", "libopus", {}),
    "flac, streamed": ("flac", "flac", {"file": Pipe}),
    "flac in ogg": ("ogg", "flac", {}),
    "wav, streamed": ("wav", "pcm_s16le", {"file": Pipe}),
    "m4a": ("ipod", "aac", {"rate": 44100}),
    "m4a, lossless": ("ipod", "alac", {"rate": 22050, "layout": "stereo"}),
    "m4a, eight channels": ("mp4", "flac", {"layout": "7.1"}),
    "m4a, in fragments": ("mp4", "aac", {"file": Pipe, "movflags": "frag_keyframe+empty_moov"}),
    "a video": ("mp4", "aac", {"video": True}),
    "bare aac": ("adts", "aac", {}),
    "bare aac, tagged": ("adts", "aac", {"write_id3v2": "1"}),
    "webm": ("webm", "libopus", {"layout": "stereo"}),
    "webm, streamed": ("webm", "libopus", {"file": Pipe}),
}


@pytest.mark.parametrize("name", [*COMPRESSED, "vorbis"])
def test_compressed_formats(name):
    if name == "vorbis":
        data, rate = written(tone(), 48000, "OGG", "VORBIS"), 48000
    else:
        container, codec, options = COMPRESSED[name]
        data, rate = encoded(container, codec, **options), options.get("rate", 48000)
    samples, found = decode(data, 30, "it")
    assert found == rate
    assert len(samples) / rate == pytest.approx(1.04, abs=0.06)
    assert likeness(samples, tone(1, rate)) > 15
    assert np.array_equal(decode(data, 0.5, "it")[0], samples[: rate // 2])


@pytest.mark.parametrize("header", ["1", "0"])
def test_a_long_mp3_equals_one_read_by_the_oracles_reader(header):
    data = encoded("mp3", "libmp3lame", 22050, seconds=8, write_xing=header)
    assert snr(decode(data, 30, "it")[0], soundfile.read(io.BytesIO(data), dtype="float32")[0]) > 100


def test_an_mp3_whose_first_frame_misleads_about_its_length():
    parts = [io.BytesIO(), io.BytesIO()]
    for part, level in zip(parts, (0.0, 0.9), strict=True):
        soundfile.write(part, tone(), 48000, format="MP3", compression_level=level, bitrate_mode="CONSTANT")
    data = b"".join(part.getvalue() for part in parts).replace(b"Info", b"\0" * 4)
    assert soundfile.info(io.BytesIO(data)).duration < 1.5
    assert len(decode(data, 30, "it")[0]) >= 2 * 48000


def test_a_server_clones_from_m4a_and_webm(client):
    expected = client.clone(written(tone(), 48000))
    for data in (encoded("mp4", "flac"), encoded("matroska", "pcm_f32le")):
        assert relative_error(client.clone(data).gpt_cond_latent, expected.gpt_cond_latent) < 1e-2
    other = client.clone(recording(1, pitch=250))
    assert relative_error(other.gpt_cond_latent, expected.gpt_cond_latent) > 1e-1
    assert client.speak("Hi.", voice=encoded("webm", "libopus"), min_tokens=9, max_tokens=9).seconds > 0.4


@pytest.mark.parametrize("container", ["flac", "matroska"])
def test_a_long_recording_is_not_decoded_whole(container):
    with av.open(data := io.BytesIO(), "w", container) as output:
        stream = output.add_stream("flac", 48000, layout="mono")
        for minute in range(10):  # 115 MB of float32
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 48000 * 60), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 48000, minute * 48000 * 60
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    tracemalloc.start()
    samples, _ = decode(data.getvalue(), 5, "it")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(samples) == 5 * 48000
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("make", "options", "advice"),
    [
        (lambda: b"", PLAIN, "not audio.*M4A or WebM"),
        (lambda: b"<html>Not found</html>", PLAIN, "not audio.*M4A or WebM"),
        (lambda: encoded("ipod", "aac")[:3000], PLAIN, "damaged or incomplete.*export or copy it again"),
        (lambda: encoded("webm", "libopus")[:100], PLAIN, "damaged or incomplete"),
        (lambda: recording()[:30], PLAIN, "damaged or incomplete"),
        (lambda: written(np.zeros(0)), PLAIN, "no samples"),
        (lambda: written(np.full(RATE, np.nan)), PLAIN, "not finite"),
        (lambda: written(tone(), 1000), PLAIN, "1000 Hz; use 4,000 to 384,000"),
        (lambda: encoded("mp4", None, video=True), PLAIN, "no sound track"),
        (lambda: encoded("matroska", "ac3"), PLAIN, "ac3; convert it"),
        (lambda: recording(0.3), PLAIN, "lasts 0.30 s; the least is 0.33 s, and 6 s"),
        (lambda: written(hiss(2, -75)), PLAIN, "is silent; check the microphone"),
        (lambda: written(np.full(RATE, 0.2)), LEVELLED, "is silent; check the microphone"),
        (lambda: written(np.r_[np.zeros(31 * RATE), tone(1, RATE)]), PLAIN, "first 30 s.*set trim_silence"),
        (lambda: written(np.r_[tone(0.1, RATE), np.zeros(RATE)]), TRIMMED, "0.26 s of sound"),
    ],
)
def test_errors_say_what_to_do(make, options, advice):
    with pytest.raises(InvalidArgumentError, match=f"^it .*{advice}"):
        read_reference(make(), "it", options)


@pytest.fixture(scope="module")
def sound_files():
    kinds = [
        ("ipod", "aac"),
        ("webm", "libopus"),
        ("opus", "libopus"),
        ("mp3", "libmp3lame"),
        ("flac", "flac"),
    ]
    return [encoded(*kind, rate=16000, seconds=0.5) for kind in kinds] + [written(tone(0.5, 8000), 8000)]


@given(
    st.integers(0, 5), st.lists(st.tuples(st.integers(-900, 300), st.integers(0, 255)), max_size=6), st.data()
)
def test_any_damage_gives_samples_or_an_error_for_the_caller(sound_files, number, changes, data):
    file = bytearray(sound_files[number])
    for at, byte in changes:
        file[at] = byte
    cut = data.draw(st.none() | st.integers(0, len(file)))
    with contextlib.suppress(InvalidArgumentError):
        assert read_reference(bytes(file[:cut]), "it", TRIMMED._replace(level_loudness=True)).isfinite().all()


@pytest.mark.parametrize(
    "disguise", [b"", b"ID3\x04\0\0\0\0\0\0", b"\0\0\0\x08ftyp", b"OggS", b"\x1a\x45\xdf\xa3"]
)
def test_a_playlist_is_never_followed(disguise, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(recording())
    concat = b"ffconcat version 1.0\nfile other.wav\n"
    with av.open(io.BytesIO(concat)) as unconfined:  # left to itself, FFmpeg reads the other file
        assert next(unconfined.decode(audio=0)).samples
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.mp3"
        hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n".encode()
        for playlist in (concat, hls, url.encode(), b"other.wav"):
            with pytest.raises(InvalidArgumentError):
                decode(disguise + playlist, 30, "it")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("noise", [-200, -70, -42])
def test_trimming_takes_out_silence_and_nothing_else(noise):
    speech, gap = tone(1, RATE), np.zeros(2 * RATE, np.float32)
    samples = np.concatenate([gap, speech, gap, speech * 0.3, gap]) + hiss(8, noise)
    trimmed = read_reference(written(samples), "it", TRIMMED).numpy()
    assert len(trimmed) / RATE == pytest.approx(2 + 4 * 0.16, abs=0.05)
    for start in (2, 5):
        assert samples[start * RATE :][:RATE].tobytes() in trimmed.tobytes()


def test_trimming_looks_past_a_long_silence():
    data = written(np.r_[np.zeros(40 * RATE), tone(6, RATE)])
    assert len(read_reference(data, "it", TRIMMED._replace(max_ref_len=5))) == 5 * RATE


def test_trimming_keeps_real_speech():
    if not (paths := sorted(DATA.glob("ljspeech/*.flac"))):
        pytest.skip(f"the recordings are not in {DATA}")
    for path in paths:
        samples, rate = decode(path.read_bytes(), 30, "it")
        trimmed = tidy.trim_silence(np.pad(samples, 3 * rate), rate)
        assert 0.9 < len(trimmed) / len(samples) < 1 + 0.4 * rate / len(samples)
        assert np.square(trimmed).sum() > 0.9999 * np.square(samples).sum()


@pytest.mark.parametrize("gain", [0.01, 1, 30])
def test_levelling_gives_speech_one_loudness(gain):
    speech = tone(1, RATE)
    levelled = read_reference(written(np.pad(speech, RATE) * gain), "it", LEVELLED).numpy()[RATE:-RATE]
    assert snr(levelled, speech * 0.1 / speech.std()) > 35


def test_levelling_never_clips():
    samples = tone(1, RATE) * 0.02
    samples[99] = 0.5
    assert np.abs(tidy.level_loudness(samples, RATE)).max() == pytest.approx(0.95)


@pytest.mark.parametrize("model", ["xtts", "xtts_ensemble"])
def test_a_server_trims_and_levels_on_request(client, model):
    def speak(gain, silence, **options):
        voice = written(np.pad(tone(1, RATE), silence * RATE) * gain)
        return client.speak(
            "Hi.", voice=voice, model=model, min_tokens=5, max_tokens=5, seed=0, **options
        ).samples

    both = {"trim_silence": True, "level_loudness": True}
    expected = speak(1, 1, **both)
    assert snr(speak(0.125, 3, **both), expected) > 60
    assert all(snr(speak(0.125, 3, **{option: True}), expected) < 60 for option in both)
