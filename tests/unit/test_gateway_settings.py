"""How many workers the gateway may run."""

import os

import pytest

from tritone.core.errors import InvalidArgumentError
from tritone.server.gateway import settings


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def make(cores, quota="max 100000", chosen=""):
        (limit := tmp_path / "cpu.max").write_text(f"{quota}\n")
        monkeypatch.setattr(settings, "_CPU_QUOTA", limit)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
        monkeypatch.setenv("TRITONE_API_WORKERS", chosen)

    return make


@pytest.mark.parametrize(
    ("cores", "quota", "workers"),
    [(1, "max 100000", 1), (16, "max 100000", 8), (192, "max 100000", 16), (192, "400000 100000", 2)],
)
def test_the_default_follows_the_usable_cores(machine, cores, quota, workers):
    machine(cores, quota)
    assert (settings.most_workers(), settings.most_workers(small=True)) == (workers, 1)


def test_the_variable_decides_in_either_profile(machine):
    machine(2, chosen="5")
    assert settings.most_workers() == settings.most_workers(small=True) == 5


@pytest.mark.parametrize("chosen", ["0", "-1", "many"])
def test_a_bad_number_is_refused(machine, chosen):
    machine(2, chosen=chosen)
    with pytest.raises(InvalidArgumentError, match="TRITONE_API_WORKERS"):
        settings.most_workers()
