"""vLLM's scheduler, as the runners need it. All that depends on its private parts is here."""

import pkgutil
from typing import Any

from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.request import Request, RequestStatus


class MultiTokenScheduler(Scheduler):
    """A step yields several tokens for each request. They only stand in for those that the runner makes."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # KV cache for the extra tokens, reserved as it is for speculative decoding.
        self.num_lookahead_tokens = self.vllm_config.additional_config["tokens_per_step"] - 1
        self.use_v2_model_runner = True  # selects the form of output that the runners read
        self.preemptions = 0
        manager = self.kv_cache_manager
        self._cache_blocks, manager.coordinator.cache_blocks = (
            manager.coordinator.cache_blocks,
            self._share_prefix,
        )
        if self.vllm_config.additional_config["reserves_cache"]:
            self._runner = pkgutil.resolve_name(self.vllm_config.additional_config["runner"])
            self._allocate, manager.allocate_slots = manager.allocate_slots, self._allocate_whole

    def update_from_output(self, scheduler_output: Any, model_runner_output: Any) -> Any:
        self.preemptions += len(scheduler_output.preempted_req_ids or ())
        return super().update_from_output(scheduler_output, model_runner_output)

    def _update_request_with_output(self, request: Request, tokens: list[int]) -> tuple[list[int], bool]:
        request.num_computed_tokens += len(tokens) - 1  # the runner feeds back all but the last
        request.append_output_token_ids(tokens)
        if capped := request.num_output_tokens >= request.max_tokens:
            request.status = RequestStatus.FINISHED_LENGTH_CAPPED
        return tokens, capped

    def _share_prefix(self, request: Request, tokens: int) -> None:
        """The prefix cache gets only the blocks that the engine gave a hash, and only as a request starts.

        In a later step it could be preempted after its blocks were listed, and before they were computed.
        """
        if not request.num_computed_tokens:
            self._cache_blocks(request, min(tokens, len(request.block_hashes) * self.cache_config.block_size))

    def _allocate_whole(self, request: Request, tokens: int, **options: Any) -> Any:
        """Give a job all its blocks when it starts."""
        job = request.sampling_params.extra_args["job"]
        entries = self._runner.reserved_entries(self.vllm_config, job)  # can be fewer than the prompt has
        options["num_lookahead_tokens"] = entries - request.num_computed_tokens - tokens
        return self._allocate(request, tokens, **options)
