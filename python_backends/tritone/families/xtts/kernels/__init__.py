"""The vocoder's fast paths."""
