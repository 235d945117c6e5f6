"""MiMo-Audio's networks, in plain PyTorch."""
