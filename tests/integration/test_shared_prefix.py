"""Requests with one voice share the KV cache of its rows. `xtts_latents` has no cache, so it checks them."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import GREEDY, infer, joined, recording, relative_error, sentence, snr

SHORT = GREEDY | {"min_tokens": 12, "max_tokens": 12}


@pytest.fixture(scope="module")
def cloned(client):
    return client.clone(recording())


def with_new_row(voice, row, seed):
    """A voice that the engine has not seen, though it has seen all its other rows."""
    latent = voice.gpt_cond_latent.copy()
    latent[row] = np.random.default_rng(seed).normal(0, 3 * latent.std(), latent.shape[1])
    return dataclasses.replace(voice, gpt_cond_latent=latent)


def test_the_engines_latents_are_those_of_each_requests_own_voice(server, cloned):
    voices = [cloned, with_new_row(cloned, 0, seed=1), with_new_row(cloned, -1, seed=2)]
    text = infer(server, "xtts_text", ["text_tokens", "text_lengths"], text="One here.\n\nAnd another there.")
    seen = []
    for voice in voices * 2:  # two segments start together on a new prefix, and later on a cached one
        prompt = text | {"gpt_cond_latent": voice.gpt_cond_latent}
        made = infer(server, "xtts_gpt", ["tokens", "lengths", "latents"], **prompt, **SHORT)
        assert len(made["lengths"]) == 2
        seen.append(made.pop("latents"))
        assert relative_error(seen[-1], infer(server, "xtts_latents", **prompt, **made)["latents"]) < 1e-3
    assert min(relative_error(other, seen[0]) for other in seen[1:3]) > 1e-2


def test_requests_that_share_voices_give_what_they_give_alone(client, cloned):
    voices = [with_new_row(cloned, row, seed) for seed, row in enumerate([0, -1, -1], 3)]
    requests = [{"text": sentence(n), "voice": voices[n % 3], **SHORT} for n in range(6)]
    with ThreadPoolExecutor(len(requests)) as threads:
        together = list(threads.map(lambda request: joined(client.stream(**request)), requests))
    for request, audio in zip(requests, together, strict=True):
        for model in ("xtts", "xtts_ensemble"):  # the ensemble's latents come from `xtts_latents`
            assert snr(audio, client.speak(model=model, **request).samples) > 60
