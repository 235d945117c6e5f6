"""XTTS-v2's networks, in plain PyTorch."""
