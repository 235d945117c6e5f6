"""The speech tokenizer: recordings to frames of codes, and frames to samples."""
