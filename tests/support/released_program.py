"""A program written against the release's client. It prints what each call gave, as JSON.

usage: released_program.py URL RECORDING
"""

import asyncio
import json
import sys
from pathlib import Path

from tritone_client import AsyncClient, Client, Reply, TritoneError

URL, RECORDING = sys.argv[1], Path(sys.argv[2])
TEXT, ARTICLE = "One paragraph.\n\nAnd another.", "The ferry left at noon. It came back with the post."
FIXED = {"seed": 1, "min_tokens": 12, "max_tokens": 12}


def heard(*chunks):
    samples = [sample for chunk in chunks for sample in chunk.samples.tolist()]
    segments = [[each.text, each.start, each.end] for chunk in chunks for each in chunk.segments]
    return {"samples": samples, "segments": segments, "rate": chunks[-1].sample_rate}


def refusal(call):
    try:
        call()
    except (TritoneError, TypeError) as error:
        return [kind.__name__ for kind in type(error).__mro__]


async def awaited():
    async with AsyncClient(URL, timeout=120) as client:
        return {
            "async whole": heard(await client.speak(TEXT, **FIXED)),
            "async pieces": heard(*[chunk async for chunk in client.stream(iter(TEXT), **FIXED)]),
        }


with Client(URL, timeout=120) as client, Client(URL, prefix="absent_") as absent:
    client.add_voice("Released program", RECORDING, replace=True)
    stored = [voice.kind for voice in client.voices() if voice.name == "Released program"]
    briefing = list(client.brief(ARTICLE, **FIXED))
    dialogue = Reply.joined(client.converse("Hello.", **FIXED))
    results = {
        "whole": heard(client.speak(TEXT, speed=1.25, pronunciations={"One": "Won"}, **FIXED)),
        "ensemble": heard(client.speak(TEXT, model="xtts_ensemble", **FIXED)),
        "stream": heard(*client.stream(TEXT, voice="Released program", **FIXED)),
        "pieces": heard(*client.stream(iter(TEXT), voice=client.clone(RECORDING), **FIXED)),
        "in turns": heard(*client.stream(TEXT, model="xtts_live", voice=RECORDING, **FIXED)),
        "mimo": heard(client.speak(TEXT, model="mimo_stream", **FIXED)),
        "mimo stream": heard(*client.stream(TEXT, model="mimo", lookahead=2, **FIXED)),
        "briefing": heard(*(audio for audio, _ in briefing)),
        "dialogue": heard(dialogue.audio),
        **asyncio.run(awaited()),
    }
    texts = {
        "stored": stored,
        "summary": client.summarize(ARTICLE, num_beams=2).text,
        "summary stream": "".join(piece.text for piece in client.stream_summary(ARTICLE)),
        "briefing": "".join(piece.text for _, piece in briefing),
        "transcript": client.transcribe(RECORDING, **FIXED).text,
        "answer": client.ask("Why?", history=[RECORDING, "A bee."], **FIXED).text,
        "dialogue": dialogue.text,
        "ready": [client.ready(), absent.ready()],
    }
    refusals = {
        "empty": refusal(lambda: client.speak("...")),
        "too large": refusal(lambda: list(client.stream("Hi.", pronunciations="a = b\n" * 40_000))),
        "no such voice": refusal(lambda: list(client.stream("Hi.", voice="nobody"))),
        "another family's option": refusal(lambda: client.speak("Hi.", think=True)),
        "no such option": refusal(lambda: client.speak("Hi.", loudness=3)),
        "pieces for mimo": refusal(lambda: list(client.stream(iter(TEXT), model="mimo"))),
        "no such model": refusal(lambda: absent.speak("Hi.")),
        "no such stream": refusal(lambda: list(absent.stream("Hi."))),
        "no such live model": refusal(lambda: list(absent.stream(iter(TEXT)))),
    }
    client.remove_voice("Released program")
print(json.dumps({"audio": results, "texts": texts, "refusals": refusals}))
