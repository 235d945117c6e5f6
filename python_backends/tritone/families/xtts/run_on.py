"""XTTS sometimes misses its stop token, most often after a short text, and invents speech."""

from tritone.engine.types import Job, JobWithRetries
from tritone.serving import run_on

# Read English takes about 2.5 audio tokens for each token of text. An audio token is 46 ms.
_TOKENS_PER_TEXT_TOKEN = 6
_SPARE_TOKENS = 43


def guard(job: Job, text_tokens: int, retry: bool) -> JobWithRetries:
    return run_on.guard(job, _SPARE_TOKENS + _TOKENS_PER_TEXT_TOKEN * text_tokens, retry)
