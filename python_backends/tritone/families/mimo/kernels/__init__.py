"""The audio tokenizer's fast paths."""
