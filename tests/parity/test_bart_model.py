"""BART's arithmetic, checkpoint layouts and search against transformers, without a server."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BartConfig, BartForConditionalGeneration

from tritone.core.errors import CheckpointError
from tritone.engine.runners.beams.search import Beams
from tritone.families.bart.checkpoint import Checkpoint, loading
from tritone.families.bart.checkpoint import settings as generation
from tritone.nn.layers import Layers

SOURCE, TARGET = torch.tensor([0, 17, 230, 41, 9, 2]), torch.tensor([2, 0, 55, 301, 8])


def load(folder):
    model, weights = loading.build(str(folder), Layers())
    return weights.fill(model)


def logits(model, source, target):
    model.store_cross_kv(model.encode(source, torch.arange(source.shape[-1])))
    at = torch.arange(target.shape[-1])
    return model.logits(model.transform(model.embed(target, at, at, None)))


@pytest.fixture(scope="module")
def oracle(bart_folder):
    return BartForConditionalGeneration.from_pretrained(bart_folder).requires_grad_(False)


@pytest.fixture(scope="module")
def model(bart_folder):
    return load(bart_folder)


@pytest.fixture
def copy(bart_folder, tmp_path):
    return shutil.copytree(bart_folder, tmp_path / "copy")


def assert_equal(model, oracle):
    expected = oracle.eval()(input_ids=SOURCE[None], decoder_input_ids=TARGET[None]).logits[0].detach()
    actual = logits(model, SOURCE, TARGET)
    torch.testing.assert_close(actual[:, : expected.shape[1]], expected, atol=1e-4, rtol=1e-4)
    assert actual[:, expected.shape[1] :].isneginf().all()


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_logits_equal_those_of_transformers(model, oracle):
    assert oracle.final_logits_bias.abs().max() > 1
    assert_equal(model, oracle)


@pytest.mark.parametrize(
    "rename",
    [
        lambda name: name.replace("model.shared", "model.decoder.embed_tokens"),
        lambda name: name.replace("model.shared", "lm_head"),
        lambda name: name.removeprefix("model."),
        lambda name: name.replace("norm.weight", "norm.gamma").replace("norm.bias", "norm.beta"),
    ],
    ids=["decoder's table", "head's table", "base model", "gamma and beta"],
)
def test_other_names_load(copy, oracle, rename):
    stored = safetensors.torch.load_file(copy / "model.safetensors")
    assert {rename(name) for name in stored} != stored.keys()
    (copy / "model.safetensors").unlink()
    torch.save({rename(name): tensor for name, tensor in stored.items()}, copy / "pytorch_model.bin")
    assert_equal(load(copy), oracle)


@pytest.mark.parametrize(
    "changes", [{"tie_word_embeddings": False}, {"activation_function": "relu", "scale_embedding": False}]
)
def test_other_configurations_load_from_shards(bart_folder, tmp_path, changes):
    torch.manual_seed(0)
    other = BartForConditionalGeneration(BartConfig.from_pretrained(bart_folder, **changes))
    other.save_pretrained(tmp_path, max_shard_size="200KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert_equal(load(tmp_path), other)


def test_an_older_checkpoint_has_its_settings_in_its_config(copy, bart_folder):
    old = json.loads((copy / "generation_config.json").read_text())
    (copy / "generation_config.json").unlink()
    del old["forced_bos_token_id"]
    edit(copy / "config.json", **old, force_bos_token_to_be_generated=True, do_sample=True)
    assert Checkpoint(str(copy)).search == Checkpoint(str(bart_folder)).search
    assert Checkpoint(str(copy)).not_followed == ["do_sample"]


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"model_type": "mbart"}, "not 'bart'"),
        ("config.json", {"d_model": "wide"}, "d_model"),
        ("config.json", {"decoder_layers": 2}, "3 decoder layers"),
        ("config.json", {"encoder_layers": 3}, "no tensor named encoder.layers.2"),
        ("config.json", {"decoder_ffn_dim": 96}, "fc1.weight has shape"),
        ("config.json", {"activation_function": "mish"}, "activation_function"),
        ("generation_config.json", {"num_beams": 40}, "num_beams must be from 1 to 16"),
        ("generation_config.json", {"eos_token_id": [2, 3]}, "one token id"),
    ],
)
def test_a_checkpoint_that_cannot_be_followed_is_refused(copy, file, changes, message):
    edit(copy / file, **changes)
    with pytest.raises(CheckpointError, match=message):
        load(copy)


def search_alone(model, source, search):
    beams = Beams.zeros(1, search.width, search.max_length)
    beams.start(torch.tensor([0]), torch.tensor([search], dtype=torch.float32))
    while beams.running.item():
        scores = logits(model, source.expand(search.width, -1), beams.tokens[0, :, : beams.length.item()])
        beams.advance(scores[None, :, -1].clone(), search.stop)
    best = beams.best[0, : beams.best_length.item()].tolist()
    beams.advance(scores[None, :, -1].clone(), search.stop)
    assert beams.best[0, : beams.best_length.item()].tolist() == best, "an ended search must stay as it is"
    return best


@settings(max_examples=40)
@given(
    source=st.lists(st.integers(5, 500), min_size=1, max_size=8),
    overrides=st.fixed_dictionaries(
        {
            "num_beams": st.sampled_from([1, 2, 3, 4, 5, 9]),
            "max_length": st.sampled_from([24, 2, 3, 12]),
            "min_length": st.sampled_from([0, 2, 6]),
            "no_repeat_ngram_size": st.integers(0, 3),
            "forced_bos_token_id": st.sampled_from([0, -1, 30]),
            "forced_eos_token_id": st.sampled_from([2, -1]),
            "length_penalty": st.sampled_from([2.0, 1.0, 0.0, -1.0]),
            "repetition_penalty": st.sampled_from([1.0, 1.5, 0.5]),
            "early_stopping": st.sampled_from([True, False, "never"]),
        }
    ),
)
def test_any_search_equals_that_of_transformers(model, oracle, bart_folder, source, overrides):
    source = torch.tensor([0, *source, 2])
    asked = {
        name: None if name.startswith("forced") and value < 0 else value for name, value in overrides.items()
    }
    search = generation.of_checkpoint(
        asked | {"decoder_start_token_id": 2}, Checkpoint(str(bart_folder)).config
    )
    assert search_alone(model, source, search) == oracle.generate(source[None], **asked)[0].tolist()


def test_new_tokens_do_not_count_the_start_token(bart_folder):
    asked = {"max_new_tokens": np.array([9]), "min_new_tokens": np.array([4]), "max_length": np.array([30])}
    search = Checkpoint(str(bart_folder)).search_for(asked)
    assert (search.min_length, search.max_length) == (5, 10)
