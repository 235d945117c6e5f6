"""A text tokenizer built as Qwen2's is, learnt from a few sentences and filled up to any size."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

_FEWEST_FILLERS = 50
_PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_TURNS = "system\nuser\nassistant\n<think>\n\n</think>\nPlease convert this text to speech: 请将语音"


@dataclass(frozen=True)
class Vocabulary:
    fillers: range  # made-up words that fill the vocabulary. No text encodes to them.
    special: dict[str, int]  # by bare name, such as `empty`. They come after the fillers.


def write(folder: Path, ordinary: int, special_names: Sequence[str], texts: Sequence[str] = ()) -> Vocabulary:
    """The special tokens follow the `ordinary` ones. If there is room, each word of `texts` is one token."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_PIECES), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=ordinary - _FEWEST_FILLERS,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    sentences = files("tritone.cli.bench").joinpath("everyday.txt").read_text("utf-8")
    tokenizer.train_from_iterator([sentences, *[_TURNS] * 5, *texts], trainer)

    learnt = json.loads(tokenizer.to_str())["model"]
    fillers = range(len(learnt["vocab"]), ordinary)
    words = learnt["vocab"] | {f"Ġword{id}": id for id in fillers}
    tokenizer.model = models.BPE(words, [tuple(pair) for pair in learnt["merges"]])
    tokenizer.add_special_tokens(list(special_names))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    tokenizer.model.save(str(folder))

    special = dict(enumerate(special_names, ordinary))
    config = {
        "tokenizer_class": "Qwen2Tokenizer",
        "eos_token": "<|im_end|>",
        "pad_token": "<|endoftext|>",
        "added_tokens_decoder": {id: {"content": token, "special": True} for id, token in special.items()},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2))
    return Vocabulary(fillers, {token.strip("<|>"): id for id, token in special.items()})
