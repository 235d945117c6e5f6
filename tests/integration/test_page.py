"""The web page, in a real browser."""

import base64
import http.server
import io
import json
import re
import shutil
import threading

import numpy as np
import pytest
import soundfile

from support import recording, snr
from support.gateway import TEXT, VOICES, gateway_to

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
        page.set_default_timeout(60_000)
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
    assert page.locator("#error:not(:empty)").text_content().startswith("The text has nothing to say")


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


def choose(page, name, data):
    page.get_by_label("Or choose a file").set_input_files(
        {"name": name, "mimeType": "audio/wav", "buffer": data}
    )


def error(page, text):
    return page.locator("#error", has_text=text)


def focused(page):
    return page.evaluate("document.activeElement.id")


def test_words_light_up_and_the_speech_can_be_replayed_and_downloaded(page, gateway, client):
    page.goto(gateway.url)
    page.evaluate("""window.lit = new Set(); window.tokens = 60;
        new MutationObserver(() => lit.add(document.querySelector(".spoken")?.textContent))
            .observe(document.getElementById("words"), { subtree: true, attributes: true })""")
    heard = speak(page)
    assert page.locator("#words").text_content().split() == TEXT.split()
    assert page.evaluate("lit.has('test.')")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    samples, rate = soundfile.read(download.value.path())
    assert rate == 24000 and snr(samples, heard) > 60
    page.evaluate("document.getElementById('replay').play()")
    page.locator(".spoken").wait_for()


def test_only_the_checkpoints_languages_are_offered(page, gateway, checkpoint):
    page.goto(gateway.url)
    page.locator("#voice option").first.wait_for(state="attached")
    offered = page.locator("#language option").evaluate_all("all => all.map((each) => each.value)")
    assert {code.split("-")[0] for code in offered} == {"auto", *checkpoint.tokenizer.languages}


def test_a_voice_is_saved_once_replaced_and_removed(page, gateway, client):
    name, questions = "a&b #1?", []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    page.goto(gateway.url)
    for pitch in (140, 220):
        choose(page, "a.wav", recording(8, pitch))
        page.get_by_label("Keep it on the server as").fill(" ")
        page.get_by_role("button", name="Save voice").click()
        error(page, "Give the voice a name.").wait_for()
        page.get_by_label("Keep it on the server as").fill(name)
        page.evaluate("document.getElementById('sample').play()")
        page.get_by_role("button", name="Save voice").dblclick()
        page.get_by_text(f"Saved {name}.").wait_for()
        assert page.evaluate("document.getElementById('sample').paused") and focused(page) == "voice"
        assert snr(speak(page), client.speak(TEXT, voice=recording(8, pitch), **FIXED).samples) > 50
    page.get_by_role("button", name="Remove voice").click()
    page.get_by_text(f"Removed {name}.").wait_for()
    assert [question.split()[0] for question in questions] == ["Replace", "Remove"]
    assert name not in [voice.name for voice in client.voices()]


def test_a_bad_file_is_named_on_a_phones_screen_and_the_recording_stays(page, gateway, client):
    page.set_viewport_size({"width": 320, "height": 400})
    page.goto(gateway.url)
    choose(page, "good.wav", recording())
    page.get_by_role("button", name="Save voice").scroll_into_view_if_needed()
    for data, message in ((b"", "bad.wav is empty."), (b"Dear diary," * 99, "bad.wav is not a recording")):
        choose(page, "bad.wav", data)
        box = error(page, message).bounding_box()
        assert 0 <= box["y"] <= 400 - box["height"] + 1
    assert snr(speak(page), client.speak(TEXT, voice=recording(), **FIXED).samples) > 50


def test_of_a_large_file_only_the_start_is_sent_even_if_it_has_moved(page, gateway, tmp_path):
    (file := tmp_path / "long.wav").write_bytes(recording(140, rate=48000, channels=2))
    assert file.stat().st_size > 26e6
    page.goto(gateway.url)
    page.get_by_label("Or choose a file").set_input_files(file)
    page.get_by_text("Press Speak").wait_for()
    file.unlink()
    with page.expect_request("**/speech") as request:
        speak(page)
    sent = base64.b64decode(request.value.post_data_json["ref_audio"].partition(",")[2])
    assert soundfile.info(io.BytesIO(sent)).duration == 30


def test_buttons_keep_the_focus_and_the_voice_list_keeps_up(page, gateway, client):
    page.goto(gateway.url)
    for message in ("Recording…", "Press Speak"):
        page.locator("#record").press("Enter")
        page.get_by_text(message).wait_for()
        assert focused(page) == "record"
    client.add_voice("newcomer", recording())
    page.get_by_label("Voice", exact=True).focus()
    try:
        page.get_by_label("Voice", exact=True).select_option("newcomer")
        page.evaluate("window.tokens = 600")
        page.get_by_role("button", name="Speak").click()
        page.get_by_role("button", name="Stop").press("Enter")
        page.get_by_text("Stopped.").wait_for()
        assert focused(page) == "stop"
    finally:
        client.remove_voice("newcomer")
    page.locator("#voice").evaluate("list => list.value = 'newcomer'")
    page.get_by_role("button", name="Speak").click()
    page.locator("#voice option", has_text="newcomer").wait_for(state="detached")


def test_audio_that_arrived_before_a_break_is_played_to_its_end(page, gateway):
    second = {"type": "speech.audio.delta", "audio": base64.b64encode(bytes(48000)).decode()}
    page.route("**/speech", lambda route: route.fulfill(body=f"data: {json.dumps(second)}\n\ndata: {{"))
    page.goto(gateway.url)
    page.evaluate("""const close = AudioContext.prototype.close;
        AudioContext.prototype.close = function () {
            window.closedAt = this.currentTime;
            close.call(this);
        }; 0""")
    page.get_by_role("button", name="Speak").click()
    page.get_by_role("link", name="Download").wait_for()
    assert "cut short" in page.locator("#error").text_content()
    assert page.evaluate("closedAt - played[0].when") >= 0.99
