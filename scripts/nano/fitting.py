"""The training loop: Muon for matrices, Adam for the rest, and each step one CUDA graph."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_MOMENTUM, _DECAY, _WARMUP_STEPS = 0.9, 0.03, 100


class Optimiser:
    """Its learning rate is a tensor, which a graph can read. PyTorch's Muon takes no convolutions."""

    def __init__(self, model: nn.Module, is_matrix: Callable[[str], bool], muon: float, adam: float) -> None:
        self._parameters = list(model.parameters())
        self._shapes: dict[torch.Size, list[Any]] = defaultdict(list)
        rest: list[Any] = []
        for name, parameter in model.named_parameters():
            (self._shapes[parameter.shape] if parameter.ndim > 1 and is_matrix(name) else rest).append(
                parameter
            )
        self._momenta = {shape: torch.zeros_like(torch.stack(own)) for shape, own in self._shapes.items()}
        self._muon, self._adam, self._steps = muon, adam, 0
        self._rate = torch.zeros((), device=DEVICE)
        self._rest = torch.optim.Adam(
            rest, self._rate, (0.9, 0.98), fused=True, capturable=DEVICE.type == "cuda"
        )

    def set_rate(self, fraction: float) -> None:
        self._steps += 1
        self._rate.fill_(self._adam * fraction * min(1, self._steps / _WARMUP_STEPS))

    def step(self, loss: Tensor) -> None:
        for parameter, gradient in zip(
            self._parameters, torch.autograd.grad(loss, self._parameters), strict=True
        ):
            parameter.grad = gradient.contiguous()
        nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._rest.step()
        with torch.no_grad():
            rate = self._rate * (self._muon / self._adam)
            for shape, own in self._shapes.items():
                gradient = torch.stack([parameter.grad for parameter in own])
                momentum = self._momenta[shape].lerp_(gradient, 1 - _MOMENTUM)
                direction = _orthogonal(gradient.lerp(momentum, _MOMENTUM).flatten(2)).reshape(gradient.shape)
                torch._foreach_sub_(own, list(rate * (direction + _DECAY * torch.stack(own))))


def _orthogonal(matrices: Tensor) -> Tensor:
    """Newton-Schulz iteration, with the coefficients that Muon's authors give."""
    rows, columns = matrices.shape[1:]
    if rows > columns:
        return _orthogonal(matrices.mT).mT * (rows / columns) ** 0.5
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(
        torch.bfloat16 if matrices.is_cuda else torch.float32
    )
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


def mixed_precision() -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=DEVICE.type == "cuda", cache_enabled=False)


def graphed(optimiser: Optimiser, losses: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """One step on the sum of `losses`, which must read only tensors that outlive it."""

    def step() -> Tensor:
        optimiser.step((parts := losses()).sum())
        return parts.detach()

    if DEVICE.type != "cuda":
        return step
    optimiser.set_rate(0)
    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        step()
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
        result = step()

    def replay(alive: object = losses) -> Tensor:  # a graph does not hold the tensors that it reads
        graph.replay()
        return result

    return replay


def fit(optimiser: Optimiser, steps: Iterable[Tensor], seconds: float, rates: tuple[float, float]) -> None:
    """Train for `seconds`, while the learning rate goes linearly between two fractions of its peak."""
    began, running = time.monotonic(), iter(steps)
    reports = 0
    for count in itertools.count(1):
        done = (time.monotonic() - began) / seconds
        optimiser.set_rate(rates[0] + min(done, 1) * (rates[1] - rates[0]))
        losses = next(running)
        if count % 16 == 0:
            losses = losses.cpu()  # a sync, so that the host does not run ahead of the GPU
        if done * 8 >= reports or done >= 1:
            reports += 1
            print(
                f"{done * seconds:5.0f} s, step {count}:",
                *(f"{loss:.4f}" for loss in losses.tolist()),
                flush=True,
            )
        if done >= 1:
            return
