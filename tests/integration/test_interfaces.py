"""The ways in: HTTP, the asyncio client and the `tritone` command."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request

import numpy as np
import psutil
import pytest
import soundfile
import tritonclient.http as triton_http

from support import as_tensor, infer, joined, recording, snr
from tritone.server.address import Address
from tritone_client import AsyncClient, Client, NotFound, Unavailable

TRITONE = [sys.executable, "-m", "tritone_client"]
TEXT = "Voilà, a test."


def tritone(*args, **options):
    return subprocess.run([*TRITONE, *map(str, args)], capture_output=True, text=True, check=False, **options)


def test_http_with_a_recording(server, client):
    inputs = []
    for name, value, kind in (
        ("text", TEXT, "BYTES"),
        ("reference_audio", recording(), "BYTES"),
        ("seed", 1, "INT64"),
    ):
        inputs.append(triton_http.InferInput(name, [1], kind).set_data_from_numpy(as_tensor(name, value)))
    with triton_http.InferenceServerClient(f"127.0.0.1:{server.address.http}") as http:
        audio = http.infer("xtts", inputs).as_numpy("audio")
    assert snr(audio, client.speak(TEXT, voice=recording(), seed=1).samples) > 60


def test_server_sent_events(server, client):
    request = {"text": TEXT, "seed": 1, "min_tokens": 40, "max_tokens": 40}
    url = f"http://127.0.0.1:{server.address.http}/v2/models/xtts_stream/generate_stream"
    with urllib.request.urlopen(url, json.dumps(request).encode()) as events:
        chunks = [json.loads(line.removeprefix(b"data: "))["audio"] for line in events if line.strip()]
    assert snr(np.concatenate(chunks), client.speak(**request).samples) > 60


@pytest.mark.parametrize("model", ["xtts", "xtts_ensemble"])
@pytest.mark.parametrize("output", ["audio", "sample_rate"])
def test_one_output_alone(server, model, output):
    assert list(infer(server, model, [output], text=TEXT, max_tokens=5)) == [output]


def test_the_asyncio_client(server, client):
    settings = {"seed": 1, "max_tokens": 602}  # so that a whole utterance is not generated again

    async def run():
        async with AsyncClient(server.address.grpc_url) as aio:
            voice = await aio.clone(recording())
            with pytest.raises(NotFound):
                await anext(aio.stream(TEXT, voice="nobody"))
            return await aio.speak(TEXT, voice=voice, **settings), [
                c async for c in aio.stream(TEXT, voice=voice, **settings)
            ]

    whole, chunks = asyncio.run(run())
    expected = client.speak(TEXT, voice=recording(), **settings).samples
    assert min(snr(whole.samples, expected), snr(joined(chunks), expected)) > 60


def test_no_server():
    with Client(Address.private().grpc_url) as client, pytest.raises(Unavailable):
        client.speak(TEXT)


def test_the_command_imports_no_heavy_package():
    script = "import sys, tritone.cli; print(sorted({'torch', 'vllm', 'tokenizers'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_speak_with_a_file_and_two_recordings(server, client, tmp_path):
    voices = [tmp_path / "a.wav", tmp_path / "b.flac"]
    voices[0].write_bytes(recording())
    voices[1].write_bytes(recording(pitch=200, kind="FLAC"))
    (tmp_path / "text").write_text(TEXT, encoding="utf-8-sig")
    flags = ["--voice", "a.wav", "--voice", "b.flac", "--seed", 4, "--url", server.address.grpc_url]
    assert tritone("speak", "-f", "text", "-o", "out.wav", *flags, cwd=tmp_path).returncode == 0
    audio, rate = soundfile.read(tmp_path / "out.wav")
    assert rate == 24000
    assert snr(audio, client.speak(TEXT, voice=voices, seed=4).samples) > 60


@pytest.mark.parametrize(
    ("voice", "cause"), [("nobody", "'nobody' does not exist"), ("gone.wav", "gone.wav")]
)
def test_a_failure_is_one_line_and_keeps_the_old_file(server, tmp_path, voice, cause):
    (output := tmp_path / "out.wav").write_bytes(b"earlier")
    result = tritone("speak", TEXT, "--voice", voice, "-o", output, "--url", server.address.grpc_url)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_the_readmes_first_command_in_a_new_home(tmp_path):
    variables = os.environ | {
        "TRITONE_HOME": str(tmp_path / "home"),
        "COQUI_TOS_AGREED": "0",
        "TRITONE_MODEL": "",
    }
    result = tritone("speak", "Hello from Tritone.", "-o", "hello.wav", cwd=tmp_path, env=variables)
    assert result.returncode == 0, result.stderr
    assert "Using nano" in result.stderr
    assert soundfile.read(tmp_path / "hello.wav")[0].std() > 0.001


def test_serve_listens_on_loopback_alone_and_leaves_no_process(model_folder):
    address = Address.private()
    ports = [f"--{name}-port={getattr(address, name)}" for name in ("http", "grpc", "metrics")]
    command = [*TRITONE, "serve", "--model", model_folder, "--profile=small", *ports, "--api-port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as serve:
        try:
            ready = next(line for line in serve.stdout if line.startswith(b"Tritone is ready"))
            with Client(address.grpc_url) as client:
                assert client.speak(TEXT, min_tokens=20, max_tokens=20).seconds == pytest.approx(
                    0.93, abs=0.01
                )
            children = psutil.Process(serve.pid).children(recursive=True)
            sockets = [
                found
                for process in (psutil.Process(serve.pid), *children)
                for found in process.net_connections()
                if found.status == "LISTEN"
            ]
            assert {found.laddr.ip.removeprefix("::ffff:") for found in sockets} == {"127.0.0.1"}
            query = "text=Hello&speaker_wav=&min_tokens=200&max_tokens=200"
            speech = urllib.request.urlopen(f"{ready.split()[-1].decode()}/tts_stream?{query}")
        finally:
            serve.send_signal(signal.SIGTERM)
            serve.communicate()
    with speech:  # it had only begun when the signal came
        assert len(speech.read()) / 48000 == pytest.approx(9.29, abs=0.02)
    assert serve.returncode == 0
    assert psutil.wait_procs(children, timeout=20)[1] == []


@pytest.mark.parametrize("flag", ["--http-port", "--api-port"])
def test_serve_names_a_port_that_is_taken(model_folder, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = tritone("serve", "--model", model_folder, "--api-port=0", flag, port)
    assert result.returncode == 1
    assert f"cannot listen on port {port}" in result.stderr
