"""Calls to Triton as people make them who do not use Tritone's client."""

import json
import queue

import httpx
import tritonclient.grpc as triton_grpc
from tritonclient.utils import np_to_triton_dtype

from support import as_tensor


def generate(server, model, **fields):
    return _post(server, f"{model}/generate", fields).json()


def generate_stream(server, model, **fields):
    lines = _post(server, f"{model}/generate_stream", fields).text.split("\n")
    events = [json.loads(line.removeprefix("data: ")) for line in lines if line]
    assert not any("error" in event for event in events), events[-1]
    return events


def tensors_of(inputs):
    arrays = {name: as_tensor(name, value) for name, value in inputs.items()}
    return [
        triton_grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in arrays.items()
    ]


def streamed(server, model, inputs, **options):
    """The results of one request on a gRPC stream, up to and with the final one."""
    answers, results = queue.Queue(), []
    with triton_grpc.InferenceServerClient(server.address.grpc_url) as caller:
        caller.start_stream(lambda result, error: answers.put(error or result))
        caller.async_stream_infer(model, tensors_of(inputs), enable_empty_final_response=True, **options)
        while not (results and results[-1].get_response().parameters["triton_final_response"].bool_param):
            if isinstance(answer := answers.get(timeout=120), Exception):
                raise answer
            results.append(answer)
    return results


def _post(server, path, fields):
    url = f"http://127.0.0.1:{server.address.http}/v2/models/{path}"
    if (answer := httpx.post(url, json=fields, timeout=120, trust_env=False)).is_error:
        raise httpx.HTTPError(answer.text)
    return answer
