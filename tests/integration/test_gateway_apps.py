"""The gateway under real applications: Pipecat's XTTS service, and a browser on the web page."""

import http.server
import re
import shutil
import subprocess
import threading

import numpy as np
import pytest

from support import environment, recording, snr
from support.gateway import TEXT, VOICES, gateway_to, pcm

PIPECAT = """
import asyncio, sys
import aiohttp
from pipecat.frames.frames import ErrorFrame, TTSAudioRawFrame, TTSSpeakFrame
from pipecat.services.xtts.tts import XTTSService
from pipecat.tests.utils import run_test

async def main(url, key, voice, text):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as session:
        settings = XTTSService.Settings(voice=voice)
        tts = XTTSService(base_url=url, aiohttp_session=session, sample_rate=24000, settings=settings)
        down, up = await run_test(tts, frames_to_send=[TTSSpeakFrame(text)])
    assert not [frame for frame in (*down, *up) if isinstance(frame, ErrorFrame)], (down, up)
    sys.stdout.buffer.write(b"".join(frame.audio for frame in down if isinstance(frame, TTSAudioRawFrame)))

asyncio.run(main(*sys.argv[1:]))
"""
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
FLAGS += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
# Notes every buffer that the page gives to the loudspeaker, and when it is to start.
EAVESDROP = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  played.push({ when, samples: [...this.buffer.getChannelData(0)] });
  start.call(this, when);
};
// The page has no field for these, and the same audio is needed twice.
const send = window.fetch;
window.fetch = (path, options) => {
  if (!path.endsWith("speech")) return send(path, options);
  const fixed = { seed: 1, min_tokens: window.tokens ?? 20, max_tokens: window.tokens ?? 20 };
  return send(path, { ...options, body: JSON.stringify({ ...JSON.parse(options.body), ...fixed }) });
};
"""
FIXED = {"seed": 1, "min_tokens": 20, "max_tokens": 20, "language": "en"}


@pytest.fixture(scope="module")
def locked(server):
    with gateway_to(server.address.grpc_url, key="sesame") as gateway:
        yield gateway


def test_pipecats_xtts_service(locked, client):
    command = [environment("pipecat"), "-c", PIPECAT, locked.url, "sesame", client.voices()[1].name, TEXT]
    result = subprocess.run(command, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()[-3000:]
    samples, ours = pcm(result.stdout), client.speak(TEXT, **FIXED).samples
    assert len(samples) >= 1024  # Pipecat sends no seed, so only the kind of sound can be compared
    assert samples.std() == pytest.approx(ours.std(), rel=0.5)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the page's tests need chromium on PATH")
    (microphone := tmp_path_factory.mktemp("browser") / "microphone.wav").write_bytes(
        recording(5, rate=48000)
    )
    with playwright.sync_playwright() as driver:
        flags = [*FLAGS, f"--use-file-for-fake-audio-capture={microphone}"]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    failures = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: failures.append(error))
        page.add_init_script(EAVESDROP)
        yield page
    assert failures == []


def speak(page):
    page.evaluate("played.length = 0")
    page.get_by_label("Text").fill(TEXT)
    page.get_by_label("Language").select_option("English")
    page.get_by_role("button", name="Speak").click()
    page.locator("#status:text-is('Done.'), #error:not(:empty)").wait_for()
    assert page.get_by_role("alert", include_hidden=True).text_content() == ""
    played = page.evaluate("played")
    starts = np.array([round(chunk["when"] * 24000) for chunk in played])
    assert (np.diff(starts) >= [len(chunk["samples"]) for chunk in played[:-1]]).all()
    return np.concatenate([chunk["samples"] for chunk in played])


def test_the_page_plays_a_chosen_voice(browser, page, gateway, client):
    name = client.voices()[1].name
    page.goto(gateway.url)
    page.get_by_label("Voice", exact=True).select_option(name)
    assert snr(speak(page), client.speak(TEXT, voice=name, **FIXED).samples) > 50
    assert re.fullmatch(r"\d+ ms", page.locator("#first").text_content())
    assert page.locator("#length").text_content() == "0.9 s"

    page.evaluate("window.tokens = 600")
    page.get_by_role("button", name="Speak").click()
    page.get_by_text("Playing…").wait_for()
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped.").wait_for()

    page.get_by_label("Text").fill("...")
    page.get_by_role("button", name="Speak").click()
    assert "text" in page.locator("#error:not(:empty)").text_content()


def test_the_page_records_and_keeps_a_voice_behind_a_key(browser, page, locked, client):
    name = "<i>Zoë"
    page.goto(locked.url)
    page.get_by_label("API key").fill("sesame")
    page.get_by_role("button", name="Use key").click()
    page.locator("#voice option").first.wait_for(state="attached")
    page.get_by_role("button", name="Record").click()
    page.get_by_text(re.compile(r"Recording… \d+ s")).wait_for()
    page.get_by_role("button", name="Finish recording").click()
    page.get_by_label("Keep it on the server as").fill(name)
    recorded = speak(page)
    page.get_by_role("button", name="Save voice").click()
    page.get_by_text(f"Saved {name}.").wait_for()
    try:
        assert page.locator("#voice option:checked").text_content() == name
        assert snr(recorded, client.speak(TEXT, voice=name, **FIXED).samples) > 50
    finally:
        client.remove_voice(name)

    page.get_by_label("Or choose a file").set_input_files(
        {"name": "a.wav", "mimeType": "audio/wav", "buffer": recording()}
    )
    assert snr(speak(page), client.speak(TEXT, voice=recording(), **FIXED).samples) > 50


class Blank(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_a_page_on_another_port_can_list_voices_but_not_add_one(browser, page, gateway, client):
    script = """async ([url, bytes]) => {
        const body = new FormData();
        body.set("name", "planted");
        body.set("audio_sample", new Blob([new Uint8Array(bytes)]));
        await fetch(url, { method: "POST", body, mode: "no-cors", referrerPolicy: "no-referrer" });
        const refused = await fetch(url, { method: "POST", body });
        return [refused.status, (await (await fetch(url)).json()).voices];
    }"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    status, voices = page.evaluate(script, [gateway.url + VOICES, list(recording(0.6))])
    assert (status, voices[0]) == (403, client.voices()[0].name)
    assert "planted" not in voices
