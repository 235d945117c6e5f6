"""`model` picks a prefix on every route. test_upgrade.py has two real checkpoints."""

import json

import httpx
from websockets.sync.client import connect

from support import eventually, recording
from support.gateway import FIXED, SPEECH, TEXT, VOICES, gateway_to


def test_every_route_follows_the_file(server, tmp_path):
    def answers(model):
        chosen, speech = {"model": model}, {"text": TEXT, "speaker_wav": "noise-1", **FIXED}
        upload = {"files": {"audio_sample": recording()}, "data": {"name": "Routed", **chosen}}
        return [
            web.post(SPEECH, json={"input": TEXT, "voice": "nova", **chosen, **FIXED}),
            web.post(VOICES, **upload),
            web.get(VOICES, params=chosen),
            web.delete(f"{VOICES}/Routed", params=chosen),
            web.post("/clone_speaker", files={"wav_file": recording()}, params=chosen),
            web.post("/tts_to_audio/", json=speech, params=chosen),
            web.get("/tts_stream", params=speech | chosen),
        ]

    def on_socket(model):
        socket.send(json.dumps({"type": "session.config", "model": model, **FIXED}))
        for message in ({"type": "input.text", "text": TEXT}, {"type": "input.done"}):
            socket.send(json.dumps(message))
        messages = (json.loads(each) for each in socket if isinstance(each, str))
        return next(each for each in messages if each["type"] in ("session.done", "error"))

    (file := tmp_path / "models.toml").write_text('"team/v2.1" = "xtts"')
    with (
        gateway_to(server.address.grpc_url, "--prefix=absent_", f"--models={file}") as gateway,
        httpx.Client(base_url=gateway.url, timeout=120, trust_env=False) as web,
        connect(gateway.socket_url, proxy=None) as socket,
    ):
        assert web.get("/v1/models/team/v2.1").json() in web.get("/v1/models").json()["data"]
        assert {each.status_code for each in answers("team/v2.1")} == {200}
        assert on_socket("team/v2.1")["type"] == "session.done"
        assert all("absent_xtts" in each.text for each in [*answers("tts-1"), web.get("/health")])

        file.write_text('xtts = "xtts"')
        eventually(lambda: web.get("/health").status_code == 200)
        assert {each.status_code for each in answers("tts-1")} == {200}

        file.write_text('xtts = "xtts"\nlost = "lost_xtts"')
        eventually(lambda: "lost_xtts" in web.get("/health").text)
        assert "lost_xtts" in on_socket("lost")["message"]
