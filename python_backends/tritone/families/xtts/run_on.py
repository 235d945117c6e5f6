"""XTTS sometimes misses its stop token, most often after a short text, and invents speech."""

from dataclasses import replace

from tritone.engine.types import Job, JobWithRetries

_RETRIES = 2
# Read English takes about 2.5 audio tokens for each token of text. An audio token is 46 ms.
_TOKENS_PER_TEXT_TOKEN = 6
_SPARE_TOKENS = 43


def guard(job: Job, text_tokens: int, retry: bool) -> JobWithRetries:
    """Cap `max_tokens` at a length that no real reading of the text would reach."""
    sampling = job.sampling
    longest = min(sampling.max_tokens, _SPARE_TOKENS + _TOKENS_PER_TEXT_TOKEN * text_tokens)
    varies = sampling.temperature > 0 and sampling.top_k != 1 and sampling.top_p > 0
    job = replace(job, sampling=replace(sampling, max_tokens=longest))
    return JobWithRetries(job, guarded=True, retries=_RETRIES if retry and varies else 0)
