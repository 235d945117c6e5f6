"""vLLM's scheduler, told that a step yields several tokens for each request."""

from typing import Any

from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.request import Request


class MultiTokenScheduler(Scheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # KV cache for the extra tokens, reserved as it is for speculative decoding.
        self.num_lookahead_tokens = self.vllm_config.additional_config["tokens_per_step"] - 1
        self.use_v2_model_runner = True  # selects the form of output that the runners read
        self.last_output: Any = None
        self.preemptions = 0
        if self.vllm_config.additional_config["reserves_cache"]:
            self._allocate = self.kv_cache_manager.allocate_slots
            self.kv_cache_manager.allocate_slots = self._allocate_whole

    def update_from_output(self, scheduler_output: Any, model_runner_output: Any) -> Any:
        self.last_output = model_runner_output
        self.preemptions += len(scheduler_output.preempted_req_ids or ())
        return super().update_from_output(scheduler_output, model_runner_output)

    def _update_request_with_output(self, request: Request, tokens: list[int]) -> tuple[list[int], bool]:
        request.num_computed_tokens += len(tokens) - 1  # the runner fed back all but the last
        return super()._update_request_with_output(request, tokens)

    def _allocate_whole(self, request: Request, tokens: int, **options: Any) -> Any:
        """Give a job all its blocks when it starts."""
        job = request.sampling_params.extra_args["job"]
        options["num_lookahead_tokens"] = job.entries - request.num_computed_tokens - tokens
        return self._allocate(request, tokens, **options)
