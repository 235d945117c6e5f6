"""Closed-loop callers of a running server's BART models, spread over several processes."""

import asyncio
import contextlib
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from typing import Any

import grpc
import numpy as np
from summaries_workload import CASES, NEW_TOKENS, SOURCE_TOKENS, Workload, check_lengths, read_tokenizer
from tritonclient.grpc import service_pb2, service_pb2_grpc

TEXT_MODEL, STAGE = "bart", "bart_generator"


class Callers:
    def __init__(self, url: str, workload: Workload, processes: int) -> None:
        self._url, self._workload = url, workload
        context = multiprocessing.get_context("spawn")
        self._going, self._pipes = context.Event(), list[Connection]()
        for _ in range(processes):
            ours, theirs = context.Pipe()
            context.Process(target=_work, args=(url, theirs, self._going), daemon=True).start()
            theirs.close()
            self._pipes.append(ours)

    def alone(self, case: str) -> dict[str, Any]:
        """`bart` returns no count of tokens, so its text is compared with the ids of its stage."""
        with grpc.insecure_channel(self._url) as channel:
            infer, seconds = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer, []
            direct = infer(_request(STAGE, case, self._workload.sources[0]))
            check_lengths("summaries", _integers(direct, "lengths"), NEW_TOKENS)
            for text in self._workload.texts[2::-1]:
                began = time.perf_counter()
                response = infer(_request(TEXT_MODEL, case, text))
                seconds.append(time.perf_counter() - began)
        expected = read_tokenizer(self._workload.model).decode(_integers(direct, "tokens"))
        same = _output(response, "summary")[4:].decode().split() == expected.split()
        return {"seconds": statistics.median(seconds), "same_as_stage": same}

    def load(self, model: str, case: str, concurrency: int, seconds: float) -> dict[str, Any]:
        """Equal requests end in waves, so the window holds whole rounds of `concurrency` answers.

        It opens after the first round, and closes while every caller is still busy.
        """
        inputs = self._workload.texts if model == TEXT_MODEL else self._workload.sources
        answers: list[tuple[float, float]] = []
        with self._calling(model, case, inputs, concurrency) as arrivals:
            for answer in arrivals:
                answers.append(answer)
                whole = len(answers) > concurrency and len(answers) % concurrency == 0
                if whole and answer[0] - answers[concurrency - 1][0] >= seconds:
                    break
        answers.sort()
        window, counted = answers[-1][0] - answers[concurrency - 1][0], answers[concurrency:]
        return {
            "per_second": len(counted) / window,
            "concurrency": concurrency,
            "window_seconds": window,
            "median_seconds": statistics.median(latency for _, latency in counted),
        }

    @contextlib.contextmanager
    def _calling(
        self, model: str, case: str, inputs: list[Any], concurrency: int
    ) -> Iterator[Iterator[tuple[float, float]]]:
        """Gives each answer's time and latency. On leaving, waits until the server is idle."""
        busy, failures = self._pipes[:concurrency], list[str]()

        def arrivals() -> Iterator[tuple[float, float]]:
            while busy:
                pipe: Any = wait(busy)[0]
                match pipe.recv():
                    case None:
                        busy.remove(pipe)
                    case str(failure):
                        failures.append(failure)
                        self._going.clear()
                    case answer:
                        yield answer

        self._going.set()
        for n, pipe in enumerate(busy):
            pipe.send((model, case, inputs[n :: len(busy)], len(range(n, concurrency, len(busy)))))
        yield arrivals()
        self._going.clear()
        for _ in arrivals():
            pass
        if failures:
            raise RuntimeError(f"{len(failures)} requests failed, the first with: {failures[0]}")


def _work(url: str, pipe: Connection, going: Any) -> None:
    async def call(infer: Any, model: str, case: str, inputs: Iterator[Any]) -> None:
        try:
            while going.is_set():
                began = time.monotonic()
                response = await infer(_request(model, case, next(inputs)))
                if model == STAGE:
                    check_lengths("summaries", _integers(response, "lengths"), NEW_TOKENS)
                pipe.send((now := time.monotonic(), now - began))
        except grpc.RpcError as error:
            pipe.send(str(error.details()))
        except ValueError as error:
            pipe.send(str(error))

    async def run(model: str, case: str, inputs: list[Any], callers: int) -> None:
        async with grpc.aio.insecure_channel(url) as channel:
            infer = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer
            endless = itertools.cycle(inputs)
            await asyncio.gather(*(call(infer, model, case, endless) for _ in range(callers)))

    with contextlib.suppress(EOFError, ConnectionError), asyncio.Runner() as runner:
        while True:
            runner.run(run(*pipe.recv()))
            pipe.send(None)


def _request(model: str, case: str, source: str | list[int]) -> Any:
    request, integers = service_pb2.ModelInferRequest(model_name=model), dict[str, Any](CASES[case])
    if isinstance(source, str):
        request.inputs.add(name="text", datatype="BYTES", shape=[1])
        request.raw_input_contents.append(len(data := source.encode()).to_bytes(4, "little") + data)
    else:
        integers |= {"source_tokens": source, "source_lengths": SOURCE_TOKENS}
    for name, value in integers.items():
        request.inputs.add(
            name=name, datatype="INT32", shape=(array := np.array(value, "<i4", ndmin=1)).shape
        )
        request.raw_input_contents.append(array.tobytes())
    return request


def _output(response: Any, name: str) -> bytes:
    return bytes(response.raw_output_contents[[output.name for output in response.outputs].index(name)])


def _integers(response: Any, name: str) -> list[int]:
    return list(np.frombuffer(_output(response, name), "<i4").tolist())
