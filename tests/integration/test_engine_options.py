"""vLLM's options reach it from the model's configuration."""

import numpy as np
import pytest

from support import DEVICE, GREEDY, infer, relative_error, serving, stubs
from tritone.core.errors import UnavailableError

REQUEST = {
    "text_tokens": list(range(5, 35)),
    "text_lengths": [10, 20],
    "gpt_cond_latent": np.random.default_rng(0).normal(size=(32, 128)).astype(np.float32),
    "attention_heads": np.int32([[0, 0], [1, 1]]),  # each kind of parallelism puts them on two ranks
    "min_tokens": 40,
    "max_tokens": 40,
    **GREEDY,
}


@pytest.mark.parametrize(
    "options",
    [{"tensor_parallel_size": 2}, pytest.param({"pipeline_parallel_size": 2}, marks=pytest.mark.long)],
    ids=str,
)
def test_two_ranks_equal_one(server, model_folder, options):
    on_cpu = {"xtts_gpt": ("kind: KIND_AUTO", "kind: KIND_CPU")}
    with serving(model_folder, only=["xtts_gpt"], edits=on_cpu, vllm=options) as parallel:
        result = infer(parallel, "xtts_gpt", **REQUEST)
        [stub] = stubs(parallel)
        commands = [" ".join(child.cmdline()) for child in stub.children(recursive=True)]
    started = [command.split("_")[0] for command in commands if "resource_tracker" not in command]
    assert started == ["VLLM::Worker"] * 2  # and no compiler
    expected = infer(server, "xtts_gpt", **REQUEST)
    assert result["tokens"].tolist() == expected["tokens"].tolist()
    assert relative_error(result["latents"], expected["latents"]) < 1e-4
    assert relative_error(result["attention"], expected["attention"]) < 1e-3


@pytest.mark.skipif(DEVICE.type != "cuda", reason="vLLM's quantised kernels need a GPU")
@pytest.mark.parametrize("options", [{"quantization": "fp8"}, {"kv_cache_dtype": "fp8"}], ids=str)
def test_fp8_is_close_but_lossy(server, model_folder, options, record_property):
    with serving(model_folder, only=["xtts_gpt"], dtype="float16", vllm=options) as quantised:
        result = infer(quantised, "xtts_gpt", **REQUEST)
    prompt = {name: REQUEST[name] for name in ("text_tokens", "text_lengths", "gpt_cond_latent")}
    exact = infer(server, "xtts_latents", **prompt, tokens=result["tokens"], lengths=result["lengths"])
    record_property("latents", error := relative_error(result["latents"], exact["latents"]))
    assert 0.01 < error < 0.5


def test_an_option_that_cannot_work_stops_the_server_with_its_name(model_folder):
    with (
        pytest.raises(UnavailableError, match="cannot be set for this model: enable_prefix_caching"),
        serving(model_folder, only=["xtts_gpt"], vllm={"enable_prefix_caching": True}),
    ):
        pass
