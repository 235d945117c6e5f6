"""What both sides of the Qwen3-TTS benchmark are asked for."""

from tritone.cli.bench.workload import sentences

FRAME_SECONDS = 0.08
# Random weights never stop, so a text gets a frame for each character. These last from 4 to 10 s.
TEXTS = [text for text in sentences() if 50 <= len(text) <= 125]
USUAL_TEXT = sorted(TEXTS, key=len)[len(TEXTS) // 2]
SPEAKER, LANGUAGE = "ryan", "english"
