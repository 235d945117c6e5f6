"""A tiny BART with random weights, saved by transformers, whose summaries are words and full stops."""

import json
import re
from pathlib import Path

import tokenizers
import torch

from support import add_models
from tritone.cli.bench.workload import everyday_sentences

SENTENCES = everyday_sentences()
PUBLISHED = "facebook/bart-large-cnn"
POSITIONS = 128
BOS, PAD, EOS = 0, 1, 2
GENERATION = {
    "bos_token_id": BOS,
    "pad_token_id": PAD,
    "eos_token_id": EOS,
    "decoder_start_token_id": EOS,
    "forced_bos_token_id": BOS,
    "forced_eos_token_id": EOS,
    "num_beams": 4,
    "length_penalty": 2.0,
    "early_stopping": True,
    "no_repeat_ngram_size": 3,
    "min_length": 8,
    "max_length": 40,
}
INIT_STD, WORD_BIAS, STOP_BIAS, EOS_BIAS = 0.3, 3.0, 4.6, 4.5


def article(number, sentences=3):
    """A different text for each number. Up to four sentences fit the encoder."""
    return " ".join(SENTENCES[(7 * number + n * (1 + number // 100)) % 100] for n in range(sentences))


def write_tokenizer(folder):
    """Writes vocab.json and merges.txt, and returns the vocabulary."""
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    lines = [f" {sentence}" for sentence in SENTENCES]
    tokenizer.train_from_iterator(lines, 1000, 1, show_progress=False, special_tokens=special)
    tokenizer.save_model(str(folder))
    return tokenizer.get_vocab()


def write_checkpoint(folder):
    from transformers import BartConfig, BartForConditionalGeneration, GenerationConfig

    Path(folder).mkdir(parents=True, exist_ok=True)
    vocabulary = write_tokenizer(folder)
    config = BartConfig(
        vocab_size=len(vocabulary),
        d_model=64,
        encoder_layers=2,
        decoder_layers=3,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=96,
        decoder_ffn_dim=160,
        max_position_embeddings=POSITIONS,
        scale_embedding=True,
        init_std=INIT_STD,
    )
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        model = BartForConditionalGeneration(config)
        for name, parameter in model.named_parameters():
            if name.endswith("bias") or "norm" in name:
                parameter += 0.1 * torch.randn_like(parameter)
        for stack in (model.model.encoder, model.model.decoder):
            stack.embed_positions.weight *= 8  # as the token embeddings are scaled
        # Without its mean, no token is likely everywhere, and the biases below decide what is common.
        ids = torch.randint(5, len(vocabulary), (2, 64, 40))
        logits = model.eval()(input_ids=ids[0], decoder_input_ids=ids[1]).logits
        bias = model.final_logits_bias[0].sub_(logits.mean((0, 1)))
        bias[[id for token, id in vocabulary.items() if re.fullmatch("Ġ[A-Za-z]{3,}", token)]] += WORD_BIAS
        bias[vocabulary["."]] += STOP_BIAS
        bias[EOS] += EOS_BIAS
    model.generation_config = GenerationConfig(**GENERATION)
    model.save_pretrained(folder)
    return folder


def load(server, folder, models):
    engine = {"gpu_memory_utilization": 0.12, "max_num_seqs": 64}
    given = {"bart_model": str(folder), "bart_vllm": json.dumps(engine)}
    add_models(server, models, given)
