"""Sampling one token for each position, several positions in a step."""
