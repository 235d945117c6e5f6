"""Records the ids that transformers generates for each article: float32, one article at a time."""

import argparse
import json
from pathlib import Path

import torch
from transformers import AutoTokenizer, BartForConditionalGeneration

# "beams" is whatever the checkpoint asks for.
SEARCHES = {"greedy": {"num_beams": 1}, "beams": {}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder or a hub id")
    parser.add_argument("articles", type=Path, help="a folder of .txt files that each fit the encoder")
    parser.add_argument("output", type=Path, help="JSON; it is written anew after each article")
    args = parser.parse_args()
    if not (articles := sorted(args.articles.glob("*.txt"))):
        parser.error(f"{args.articles} has no .txt files")

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = BartForConditionalGeneration.from_pretrained(args.model, dtype=torch.float32).eval()
    records, partial = {}, args.output.with_suffix(".partial")
    for article in articles:
        source = tokenizer(article.read_text(encoding="utf-8"), return_tensors="pt")
        if (length := source.input_ids.shape[1]) > model.config.max_position_embeddings:
            parser.error(f"{article} has {length} tokens, more than the encoder takes")
        records[article.name] = {"source": source.input_ids[0].tolist()} | {
            name: model.generate(**source, **settings)[0].tolist() for name, settings in SEARCHES.items()
        }
        partial.write_text(json.dumps(records), encoding="utf-8")
        partial.replace(args.output)
        print(article.name, {name: len(ids) for name, ids in records[article.name].items()}, flush=True)


if __name__ == "__main__":
    main()
