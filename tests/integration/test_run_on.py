"""A segment that does not stop. Random weights often do not, and sometimes do."""

import numpy as np
import pytest

from support import GREEDY, eventually, infer, joined, metric, snr

TEXT = "Oh, hi."
STOPPED, CAPPED = 1, 2


@pytest.fixture(scope="module")
def generate(server):
    prompt = {
        "text_tokens": infer(server, "xtts_text", text=TEXT)["text_tokens"],
        "gpt_cond_latent": infer(server, "xtts_conditioning", voice="noise-1")["gpt_cond_latent"],
    }

    def run(**settings):
        return infer(server, "xtts_gpt", ["tokens", "lengths", "states"], **prompt | settings)

    run.limit = 43 + 6 * len(prompt["text_tokens"])
    return run


@pytest.fixture(scope="module")
def seeds(generate):
    """A seed for each pair of outcomes: without retries, and with them."""
    found = {}
    for seed in range(200):
        states = tuple(generate(seed=seed, retry=retry)["states"][0] for retry in (False, True))
        found.setdefault(states, seed)
        if len(found) == 3:
            return {
                "fine": found[STOPPED, STOPPED],
                "saved": found[CAPPED, STOPPED],
                "lost": found[CAPPED, CAPPED],
            }
    pytest.fail(f"only these outcomes came: {found}")


def test_the_limit_follows_each_segments_text(generate):
    texts = {"text_tokens": [5] * 223, "text_lengths": [3, 20, 200]}
    made = generate(**texts, repetition_penalty=0.1, **GREEDY)  # it repeats one token for ever
    assert (made["lengths"].tolist(), made["states"].tolist()) == ([61, 163, 602], [CAPPED] * 3)


@pytest.mark.parametrize("length", [{"min_tokens": 0}, {"max_tokens": 602}])
def test_a_callers_own_length_turns_the_guard_off(generate, seeds, length):
    cut, free = (
        generate(seed=seeds["lost"], retry=False)["tokens"],
        generate(seed=seeds["lost"], **length)["tokens"],
    )
    assert len(free) > len(cut) == generate.limit
    assert np.array_equal(free[: len(cut)], cut)


@pytest.mark.parametrize("outcome", ["fine", "saved", "lost"])
def test_a_whole_utterance_tries_again_and_a_stream_is_cut(client, generate, seeds, outcome):
    seed = seeds[outcome]
    whole, stream = client.speak(TEXT, seed=seed), joined(client.stream(TEXT, seed=seed))
    assert snr(stream, client.speak(TEXT, seed=seed, max_tokens=generate.limit).samples) > 60
    assert (snr(whole.samples, stream) > 60) == (outcome == "fine")
    assert whole.seconds == pytest.approx(len(generate(seed=seed)["tokens"]) * 1024 / 22050, abs=0.02)
    for model in ("xtts", "xtts_ensemble"):
        again = client.speak(TEXT, seed=seed, model=model)
        assert snr(again.samples, whole.samples) > 60
        assert again.segments == whole.segments


def test_the_metrics_count_each_try(server, client, seeds):
    def counts():
        return [metric(server, f"engine_{name}_total") for name in ("run_ons", "retries", "tokens")]

    start = counts()
    client.speak(TEXT, min_tokens=1, max_tokens=1)
    eventually(lambda: counts()[2] > start[2])  # a report that is later than all earlier work
    before = counts()
    client.speak(TEXT, seed=seeds["fine"])
    client.speak(TEXT, min_tokens=5, max_tokens=5)
    client.speak(TEXT, seed=seeds["lost"])  # three tries
    list(client.stream(TEXT, seed=seeds["lost"]))
    client.speak(TEXT, repetition_penalty=0.1, **GREEDY)  # another try would be the same
    eventually(lambda: counts()[0] >= before[0] + 5)
    assert np.subtract(counts(), before)[:2].tolist() == [5, 2]
