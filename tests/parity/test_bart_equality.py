"""`bart_generator` in a real server against `generate` of transformers."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import BartForConditionalGeneration

from support import DATA, ROOT, eventually, idle, infer, metric, serving
from support.bart import POSITIONS, PUBLISHED
from tritone.families.bart.checkpoint import Checkpoint

SETTINGS = [
    {"num_beams": 1},
    {},
    {"num_beams": 2, "early_stopping": False, "no_repeat_ngram_size": 2},
    {"num_beams": 6, "max_new_tokens": 17, "forced_eos_token_id": -1},
    {"num_beams": 16, "max_length": 12},
    {"num_beams": 1, "min_length": POSITIONS, "max_length": POSITIONS, "repetition_penalty": 1.25},
]


def source(number):
    length = [POSITIONS - 2, 1, 14, 15][number] if number < 4 else 5 * number
    return [0, *np.random.default_rng(number).integers(5, 500, length).tolist(), 2]


def generate(server, sources, **settings):
    joined, lengths = [token for each in sources for token in each], [len(each) for each in sources]
    result = infer(server, "bart_generator", source_tokens=joined, source_lengths=lengths, **settings)
    return [part.tolist() for part in np.split(result["tokens"], np.cumsum(result["lengths"])[:-1])]


@pytest.fixture(scope="module")
def cases(bart_folder):
    """(source, settings, what transformers gives): 20 greedy, 20 by default, and a few of each other kind."""
    oracle = BartForConditionalGeneration.from_pretrained(bart_folder)
    found = []
    for kind, settings in enumerate(SETTINGS):
        asked = {name: None if value == -1 else value for name, value in settings.items()}
        for number in range(20 if kind < 2 else 2):
            expected = oracle.generate(torch.tensor([source(number)]), **asked)[0, 1:].tolist()
            found.append((source(number), settings, expected))
    return found


def all_at_once(server, cases):
    with ThreadPoolExecutor(len(cases)) as threads:
        return list(threads.map(lambda case: generate(server, [case[0]], **case[1])[0], cases))


def test_the_cases_tell_sources_and_searches_apart(cases):
    assert len({tuple(expected) for *_, expected in cases}) > 0.9 * len(cases)
    assert len({len(expected) for *_, expected in cases}) > 8


def test_each_alone(bart_server, cases):
    for tokens, settings, expected in cases[::3]:
        assert generate(bart_server, [tokens], **settings) == [expected]


def test_all_at_once(bart_server, cases):
    assert all_at_once(bart_server, cases) == [expected for *_, expected in cases]
    eventually(lambda: idle(bart_server))


@pytest.mark.long
@pytest.mark.parametrize(
    "options",
    [
        {
            "num_gpu_blocks_override": 150,
            "max_num_batched_tokens": 200,
            "max_num_seqs": 12,
            "tokens_per_step": 3,
        },
        {"tensor_parallel_size": 2},
    ],
    ids=["short of cache", "tensor parallel"],
)
def test_other_engine_options(bart_folder, cases, options):
    if "tensor_parallel_size" in options and torch.cuda.is_available():
        pytest.skip("the ranks of this test are on the CPU")
    variables = {"TRITONE_BART_MODEL": str(bart_folder), "TRITONE_BART_VLLM": json.dumps(options)}
    with serving("", only=["bart_generator"], variables=variables) as server:
        assert all_at_once(server, cases) == [expected for *_, expected in cases]
        eventually(lambda: metric(server, "engine_tokens_total") == sum(len(case[2]) for case in cases))
        assert metric(server, "engine_preemptions_total") == 0


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_the_published_checkpoint_on_20_articles(tmp_path, record_property):
    if not (DATA / "articles").exists():
        pytest.skip(f"the articles are not in {DATA}")
    folder = Checkpoint(os.environ.get("TRITONE_BART_MODEL", PUBLISHED)).ref
    if not (
        path := Path(os.environ.get("TRITONE_TEST_BART_REFERENCE", tmp_path / "reference.json"))
    ).exists():
        script = ROOT / "tests/support/oracle/bart_reference.py"
        subprocess.run([sys.executable, script, folder, DATA / "articles", path], check=True)
    articles = list(json.loads(path.read_text()).values())
    sources = [article["source"] for article in articles]
    assert len(articles) == 20

    def matches(results, kind):
        return sum(result == article[kind][1:] for result, article in zip(results, articles, strict=True))

    variables = {"TRITONE_BART_MODEL": folder, "TRITONE_BART_VLLM": '{"kv_cache_memory_bytes": 3000000000}'}
    with serving("", only=["bart_generator"], variables=variables) as server:
        alone = matches([generate(server, [each], num_beams=1)[0] for each in sources], "greedy")
        together = matches(generate(server, sources, num_beams=1), "greedy")
        beams = matches(generate(server, sources), "beams")
    record_property("identical", {"greedy alone": alone, "greedy together": together, "four beams": beams})
    assert alone == together == 20
    assert beams >= 18
