"""The guard against a model that misses its stop token, and goes on speaking."""

from dataclasses import replace

from tritone.engine.types import FrameJob, Job, JobWithRetries

_RETRIES = 2


def guard(job: Job | FrameJob, longest: int, retry: bool) -> JobWithRetries:
    """Cap `max_tokens` at `longest`, which no real reading of the text would reach."""
    sampling = job.sampling
    varies = sampling.temperature > 0 and sampling.top_k != 1 and sampling.top_p > 0
    job = replace(job, sampling=replace(sampling, max_tokens=min(sampling.max_tokens, longest)))
    return JobWithRetries(job, guarded=True, retries=_RETRIES if retry and varies else 0)
