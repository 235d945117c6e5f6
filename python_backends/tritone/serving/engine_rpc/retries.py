"""A job, and what to do if it does not stop by itself."""

import dataclasses
from typing import NamedTuple

from tritone.engine.types import AnyJob, Job


class JobWithRetries(NamedTuple):
    job: AnyJob
    guarded: bool = False  # reaching `max_tokens` is a fault, and not the length that the caller wanted
    retries: int = 0  # how many more times it is generated if it does

    def again(self) -> "JobWithRetries":
        """The retry, with a seed derived from this job's."""
        assert isinstance(self.job, Job), "a search would give the same again"
        return JobWithRetries(dataclasses.replace(self.job, seed=(*self.job.seed, 1)), True, self.retries - 1)
