"""MiMo's audio tokenizer: samples to RVQ codes, and back."""
