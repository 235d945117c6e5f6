"""Records the token ids that coqui-tts gives the sentences of texts.json.

Runs in the oracle's own environment: texts.py VOCABULARY, with the result on standard output.
"""

import json
import sys
from pathlib import Path

from TTS.tts.layers.xtts.tokenizer import VoiceBpeTokenizer

TEXTS = json.loads(Path(__file__).with_name("texts.json").read_text(encoding="utf-8"))

if __name__ == "__main__":
    tokenizer = VoiceBpeTokenizer(sys.argv[1])
    # Xtts.inference strips and lowers a text before its tokenizer sees it.
    ids = {code: [tokenizer.encode(text.strip().lower(), code) for text in TEXTS[code]] for code in TEXTS}
    json.dump(ids, sys.stdout)
