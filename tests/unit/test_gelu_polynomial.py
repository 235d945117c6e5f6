import pytest
import torch

from support import DEVICE
from tritone.engine.kernels.linear_gelu import linear_gelu


@pytest.mark.filterwarnings("ignore:overflow")  # the tail's logarithm reaches minus infinity
def test_the_polynomial_is_within_a_millionth_of_the_exact_gelu():
    """An identity in float32 leaves the GELU alone. The far values are where a polynomial could turn."""
    far = torch.logspace(1, 30, 1024)
    x = torch.cat([torch.linspace(-10, 10, 6143), torch.zeros(1), far, -far]).view(-1, 64).to(DEVICE)
    found = linear_gelu(x, torch.eye(64, device=DEVICE), torch.zeros(64, device=DEVICE))
    exact = torch.nn.functional.gelu(x.double())
    torch.testing.assert_close(found.double(), exact, atol=1e-6, rtol=2**-24)  # and float32's rounding
