"""Calls a gateway with ElevenLabs' own SDK, and prints what came as JSON. Arguments: URL KEY VOICE TEXT."""

import base64
import json
import sys

from elevenlabs.client import ElevenLabs
from elevenlabs.core import ApiError

url, key, voice, text = sys.argv[1:]
client = ElevenLabs(base_url=url, api_key=key)
speech = client.text_to_speech
fixed = {"additional_body_parameters": {"min_tokens": 12, "max_tokens": 12}}
asked = {
    "text": text,
    "seed": 1,
    "language_code": "en",
    "output_format": "pcm_24000",
    "request_options": fixed,
}


def encoded(pieces):
    return base64.b64encode(b"".join(pieces)).decode()


def refusal(pieces):
    try:
        list(pieces)
    except ApiError as error:
        return str(error.body)


timed, lines = (
    speech.convert_with_timestamps(voice, **asked),
    list(speech.stream_with_timestamps(voice, **asked)),
)
speech._ws_base_url = url.replace("http", "ws", 1)  # the SDK forces TLS, which is a proxy's job
live = {"voice_settings": None, "output_format": "pcm_24000"}
results = {
    "convert": encoded(speech.convert(voice, model_id="eleven_multilingual_v2", **asked)),
    "stream": encoded(speech.stream(voice, **asked)),
    "timed": timed.audio_base_64,
    "lines": encoded(base64.b64decode(line.audio_base_64) for line in lines),
    "alignment": timed.alignment.dict(),
    "line_characters": [each for line in lines if line.alignment for each in line.alignment.characters],
    "realtime": encoded(speech.convert_realtime(voice, text=iter(text.split(" ")), **live)),
    "voices": [each.voice_id for each in client.voices.get_all().voices],
    "search": [each.name for each in client.voices.search().voices],
    "refusals": [
        refusal(speech.convert("nobody", **asked)),
        refusal(speech.convert_realtime("nobody", text=iter([text]), **live)),
        refusal(ElevenLabs(base_url=url, api_key="wrong").text_to_speech.convert(voice, **asked)),
    ],
}
print(json.dumps(results))
