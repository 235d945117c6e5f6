"""The random checkpoints behave as other tests and the benchmark expect, by the reference's own code."""

import dataclasses
import io
import math

import numpy as np
import pytest
import soundfile
import torch
from tokenizers import Tokenizer

from random_weights import mimo as random_weights
from random_weights.initializer import Initializer
from references.mimo import reference_audio, reference_codec, reference_codes, reference_lm, reference_reply
from support import recording, sentence

SPEECH = {"text": {"temperature": 0.6}, "audio": {"temperature": 0.9, "top_p": 0.95}}


@pytest.fixture(scope="module")
def lm(mimo_folder):
    return reference_lm(mimo_folder)


@pytest.fixture(scope="module")
def tokenizer(mimo_folder):
    return Tokenizer.from_file(str(mimo_folder / "llm/tokenizer.json"))


def prompt(tokenizer, number, ending="<|sostm|>"):
    text = f"<|im_start|>user\n{sentence(number)}<|im_end|>\n<|im_start|>assistant\n{ending}"
    return np.array([[id, *[-1] * 32] for id in tokenizer.encode(text).ids])


def test_the_reference_generates_the_same_with_its_cache_as_without(lm, tokenizer):
    rows = prompt(tokenizer, 1)
    reply = reference_reply(lm, rows, 8)
    afresh = [reference_reply(lm, np.concatenate([rows, reply[:n]]), 1)[0] for n in range(8)]
    np.testing.assert_array_equal(afresh, reply)


def test_small_replies_differ_mix_text_with_audio_and_stop(lm, tokenizer):
    stops = [tokenizer.token_to_id("<|im_end|>"), lm.args.eostm_idx]
    replies = [reference_reply(lm, prompt(tokenizer, number), 40, stops) for number in range(8)]
    assert len({reply.tobytes() for reply in replies}) == 8
    assert 0.35 < np.mean(np.concatenate(replies)[:, 0] == lm.args.empty_idx) < 0.65
    assert sum(reply[-1, 0] in stops for reply in replies) >= 4


def test_small_codes_follow_the_sound_and_decode_at_a_sane_level(mimo_folder):
    codec = reference_codec(mimo_folder)
    low, high = (
        reference_codes(codec, soundfile.read(io.BytesIO(recording(2, pitch, 24000)))[0])
        for pitch in (140, 200)
    )
    assert np.mean(low != high) > 0.5
    audio = reference_audio(codec, low)
    assert audio.std() > 0.02
    assert np.abs(audio).max() < 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_full_size_steering_gives_five_text_tokens_and_five_groups(tmp_path, tokenizer, dtype):
    size = dataclasses.replace(random_weights.SMALL, steer=random_weights.FULL.steer, dtype=dtype)
    random_weights.write(tmp_path, size)
    lm = reference_lm(tmp_path, dtype)
    torch.manual_seed(0)
    for ending in ("<|sostm|>", "<think>\n"):
        reply = reference_reply(lm, prompt(tokenizer, 2, ending), 30, **SPEECH)
        assert list(reply[:, 0] == lm.args.empty_idx) == ([False] * 5 + [True] * 5) * 3
        assert len({row.tobytes() for row in reply if row[1] >= 0}) == 15


def test_the_full_size_has_the_published_parameter_counts():
    class Counting(Initializer):
        def normal(self, name, *shape, **_):
            self.tensors[name] = torch.empty(shape, device="meta")
            return self.tensors[name]

    def billions(part, config):
        tensors = part.draw(config, Counting(torch.bfloat16, "cpu"))
        return sum(math.prod(t.shape) for name, t in tensors.items() if "_codebook" not in name) / 1e9

    assert billions(random_weights.llm, random_weights.FULL.llm) == pytest.approx(8.02, abs=0.005)
    assert billions(random_weights.codec, random_weights.FULL.codec) == pytest.approx(1.28, abs=0.005)
