"""The language model, alone and as `mimo_llm` in a real server, against the reference."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from tritonclient.utils import InferenceServerException

from references.mimo import reference_lm, reference_reply
from support import eventually, idle, infer, metric, serving
from tritone.core.errors import CheckpointError
from tritone.families.mimo.checkpoint import Checkpoint, loading
from tritone.nn.layers import Layers

LONGEST = 24
GREEDY = {"temperature": 0, "audio_temperature": np.zeros(1, np.float32), "max_tokens": LONGEST}


@pytest.fixture(scope="module")
def checkpoint(mimo_folder):
    return Checkpoint(str(mimo_folder / "llm"))


def prompt(checkpoint, number):
    """Text and groups in any order, with some empty codes. Every other one ends with a group."""
    random, config = np.random.default_rng(number), checkpoint.config
    length = [1, 2, 16, 17, 150][number] if number < 5 else 3 * number
    codes = random.integers(0, config.speech_vocab, (length, config.group_size, config.channels))
    groups = np.append(random.random(length - 1) < 0.5, number % 2 == 1)
    rows = np.column_stack([random.integers(0, 200, length), codes.reshape(length, -1)]).astype(np.int32)
    rows[groups, 0], rows[~groups, 1:] = checkpoint.tokenizer.empty, -1
    return rows


def stops(checkpoint):
    return [checkpoint.tokenizer.special(name) for name in ("<|im_end|>", "<|eostm|>")]


@pytest.fixture(scope="module")
def cases(mimo_folder, checkpoint):
    """(prompt, the reference's greedy reply)"""
    lm, prompts = reference_lm(mimo_folder), [prompt(checkpoint, number) for number in range(10)]
    return [(rows, reference_reply(lm, rows, LONGEST, stops(checkpoint))) for rows in prompts]


def generate(server, rows, **settings):
    return infer(server, "mimo_llm", prompt=rows, **settings)["tokens"].tolist()


def at_once(server, requests):
    with ThreadPoolExecutor(len(requests)) as threads:
        return list(threads.map(lambda request: generate(server, request[0], **request[1]), requests))


def test_the_cases_mix_text_and_audio_and_differ(cases, checkpoint):
    tokens = np.concatenate([reply[:, 0] for _, reply in cases])
    assert 0.2 < (tokens == checkpoint.tokenizer.empty).mean() < 0.8
    assert len({reply.tobytes() for _, reply in cases}) == len(cases)


@torch.inference_mode()
def test_the_plain_model_predicts_the_references_reply(cases, checkpoint):
    model, weights = loading.build(checkpoint.ref, Layers())
    model.load_state_dict(weights)
    rows, reply = cases[4]
    whole = torch.from_numpy(np.concatenate([rows, reply[:-1]])).long()
    vectors = model.read_groups(whole[:, 1:].clamp(min=0).unflatten(1, (model.frames, -1)))
    latents = model.transform(model.embed(whole[:, 0], None, None, vectors))[len(rows) - 1 :]
    assert model.logits(latents).argmax(1).tolist() == reply[:, 0].tolist()
    spoken = reply[:, 0] == model.group_token
    codes = model.write_groups(latents[spoken], lambda logits, _: logits.argmax(-1))
    assert spoken.any() and codes.flatten(1).tolist() == reply[spoken, 1:].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architectures": ["Qwen2ForCausalLM"]}, "does not describe MiMo-Audio"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"rope_scaling": {"type": "yarn"}}, "rope_type"),
        ({"delay_pattern": "0-1-2"}, "one for each channel"),
        ({"local_dim": None}, "lacks 'local_dim'"),
        ({"local_layers": 1}, "local_transformer.layers.1"),
        ({"intermediate_size": 8}, "gate_up_proj.weight has shape"),
        ({"speech_vocab_size": "1025"}, "speech_embeddings.2.weight has shape"),
    ],
)
def test_a_checkpoint_that_cannot_be_followed_is_refused(checkpoint, tmp_path, changes, message):
    path = shutil.copytree(checkpoint.folder, tmp_path / "llm") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(CheckpointError, match=message):
        loading.build(str(path.parent), Layers())


def test_greedy_rows_equal_the_references(mimo_server, cases):
    expected = [reply.tolist() for _, reply in cases]
    assert [generate(mimo_server, rows, **GREEDY) for rows, _ in cases[:5]] == expected[:5]
    assert at_once(mimo_server, [(rows, GREEDY) for rows, _ in cases]) == expected


def test_text_and_audio_are_sampled_by_their_own_settings(mimo_server, cases, checkpoint):
    rows, greedy = next(case for case in cases if case[1][0, 0] == checkpoint.tokenizer.empty)
    free = {"max_tokens": 1, "top_k": 0, "top_p": 1, "audio_top_k": 0, "temperature": 10}
    firsts = np.array(at_once(mimo_server, [(rows, free | {"top_k": 1, "seed": n}) for n in (0, 1, 1)]))[:, 0]
    assert (firsts[:, 0] == greedy[0, 0]).all()
    assert firsts[0].tolist() != firsts[1].tolist() == firsts[2].tolist()
    assert (firsts[:, 1:].reshape(-1, 8) < checkpoint.config.empty_codes).all()
    assert generate(mimo_server, rows, **free | {"top_k": 1, "audio_top_k": 1}) == greedy[:1].tolist()
    assert len({generate(mimo_server, rows, **free, seed=n)[0][0] for n in range(4)}) > 1


def test_a_reply_ends_at_its_own_stop_tokens_but_not_before_min_tokens(mimo_server, cases):
    rows, greedy = max(cases, key=lambda case: len(case[1]))
    stop = int(greedy[0, 0])
    first = infer(mimo_server, "mimo_llm", prompt=rows, stop_tokens=stop, **GREEDY)
    assert first["tokens"].tolist() == greedy[:1].tolist() and first["states"] == 1
    asked = GREEDY | {"min_tokens": 5, "max_tokens": 5}
    later = infer(mimo_server, "mimo_llm", prompt=rows, stop_tokens=stop, **asked)
    assert len(later["tokens"]) == 5 and stop not in later["tokens"][:, 0] and later["states"] == 2


def test_a_reply_ends_with_the_context(mimo_server, checkpoint):
    rows = np.resize(prompt(checkpoint, 4), (checkpoint.config.positions - 2, 33))
    assert len(generate(mimo_server, rows, min_tokens=10)) == 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: {"prompt": rows[:, :9].copy()}, "9 columns"),
        (lambda rows: {"prompt": rows + np.int32(2000)}, "first column"),
        (
            lambda rows: {"prompt": np.where(np.arange(33) == 8, 129, rows).astype(np.int32)},
            "codes in prompt",
        ),
        (lambda rows: {"prompt": np.resize(rows, (512, 33))}, "length from 1 to 511"),
        (lambda rows: {"prompt": rows, "stop_tokens": [1, 2, 3, 4, 5]}, "stop_tokens"),
        (lambda rows: {"prompt": rows, "min_tokens": 3, "max_tokens": 2}, "above max_tokens"),
    ],
)
def test_bad_input_is_named(mimo_server, checkpoint, spoil, message):
    with pytest.raises(InferenceServerException, match=f"invalid argument.*{message}"):
        infer(mimo_server, "mimo_llm", **spoil(prompt(checkpoint, 3)))


def engine(checkpoint, **options):
    variables = {"TRITONE_MIMO_MODEL": checkpoint.ref, "TRITONE_MIMO_VLLM": json.dumps(options)}
    return serving("", only=["mimo_llm"], variables=variables)


def test_preemption_and_split_prompts_change_nothing(cases, checkpoint):
    """A cache that is given too little memory still holds the longest job, and no more."""
    sampled = [(rows, {"seed": n, "min_tokens": 50, "max_tokens": 50}) for n, (rows, _) in enumerate(cases)]
    with engine(checkpoint, kv_cache_memory_bytes=1, max_num_batched_tokens=40, max_num_seqs=20) as server:
        together = at_once(server, sampled + [(rows, GREEDY) for rows, _ in cases])
        eventually(lambda: idle(server))
        assert metric(server, "engine_preemptions_total") > 0
        assert together[len(cases) :] == [reply.tolist() for _, reply in cases]
        assert together[: len(cases)] == [generate(server, rows, **settings) for rows, settings in sampled]
        longest = np.resize(prompt(checkpoint, 4), (checkpoint.config.positions - 2, 33))
        assert len(generate(server, longest, min_tokens=2)) == 2


@pytest.mark.long
@pytest.mark.skipif(torch.cuda.is_available(), reason="the ranks of this test are on the CPU")
def test_tensor_parallel_ranks_give_the_same(cases, checkpoint):
    with engine(checkpoint, tensor_parallel_size=2) as server:
        assert at_once(server, [(rows, GREEDY) for rows, _ in cases]) == [case[1].tolist() for case in cases]
