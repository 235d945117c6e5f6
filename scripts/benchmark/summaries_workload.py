"""What every side of the BART benchmark is given: a checkpoint, sources of one length, and the settings."""

import itertools
import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import ByteLevelBPETokenizer, Tokenizer
from tokenizers.processors import RobertaProcessing

from tritone.cli.bench.workload import everyday_sentences

SOURCE_TOKENS, NEW_TOKENS = 800, 100
_LENGTHS = dict.fromkeys(["min_length", "max_length"], 1 + NEW_TOKENS)  # both count the start token
CASES = {
    "greedy": {"num_beams": 1, "no_repeat_ngram_size": 3, **_LENGTHS},
    "beams": {"num_beams": 4, "no_repeat_ngram_size": 3, **_LENGTHS},
    "unblocked": {"num_beams": 1, "no_repeat_ngram_size": 0, **_LENGTHS},
}
# Width, layers in each stack, heads, vocabulary. The first, like the settings, is facebook/bart-large-cnn's.
SIZES = {"full": (1024, 12, 16, 50264), "tiny": (64, 1, 1, 2000)}
_SEARCH = {
    **{"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2},
    **{"forced_bos_token_id": 0, "forced_eos_token_id": 2, "min_length": 56, "max_length": 142},
    **{"num_beams": 4, "length_penalty": 2.0, "early_stopping": True, "no_repeat_ngram_size": 3},
}

Record = Callable[[str, dict[str, Any]], None]


@dataclass(frozen=True)
class Workload:
    model: Path
    device: str
    cases: list[str]
    texts: list[str]
    sources: list[list[int]]

    @property
    def dtype(self) -> str:
        return "float16" if self.device == "cuda" else "float32"


def write_checkpoint(folder: Path, size: str, device: str) -> None:
    import torch
    from transformers import BartConfig, BartForConditionalGeneration, GenerationConfig

    width, layers, heads, vocabulary = SIZES[size]
    stack = {"layers": layers, "attention_heads": heads, "ffn_dim": 4 * width}
    stacks = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in stack.items()}
    config = BartConfig(d_model=width, vocab_size=vocabulary, normalize_before=False, **stacks)
    torch.manual_seed(0)
    with torch.device(device):
        model = BartForConditionalGeneration(config)
    model.generation_config = GenerationConfig(**_SEARCH)
    model.half().save_pretrained(folder)
    _write_tokenizer(folder, vocabulary)


def read_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    return tokenizer


def articles(folder: Path, count: int) -> tuple[list[str], list[list[int]]]:
    """Texts of exactly SOURCE_TOKENS, and their ids. They all differ, so that no cache helps."""
    tokenizer, generator, sentences = read_tokenizer(folder), random.Random(0), everyday_sentences()
    drafts = [" ".join(generator.choices(sentences, k=SOURCE_TOKENS // 6)) for _ in range(count)]
    texts = tokenizer.decode_batch([each.ids[: SOURCE_TOKENS - 1] for each in tokenizer.encode_batch(drafts)])
    sources = [each.ids for each in tokenizer.encode_batch(texts)]
    check_lengths("sources", [len(source) for source in sources], SOURCE_TOKENS)
    return texts, sources


def check_lengths(what: str, lengths: list[int], wanted: int) -> None:
    if set(lengths) != {wanted}:
        raise ValueError(f"{what} must have {wanted} tokens, not {sorted(set(lengths))}")


def _write_tokenizer(folder: Path, size: int) -> None:
    """Stands in for the published one: it knows the articles' words, and made-up words fill the rest."""
    trained, special = ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>", "<unk>"]
    lines = [f" {sentence}" for sentence in everyday_sentences()]
    trained.train_from_iterator(lines, size, 1, show_progress=False, special_tokens=special)
    state = json.loads(trained.to_str())
    vocabulary = state["model"]["vocab"]
    words = ("Ġ" + "".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=4))
    while len(vocabulary) < size - 1:
        vocabulary.setdefault(next(words), len(vocabulary))
    vocabulary["<mask>"] = size - 1
    tokenizer = Tokenizer.from_str(json.dumps(state))
    tokenizer.post_processor = RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    tokenizer.model.save(str(folder))
