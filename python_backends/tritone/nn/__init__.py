"""PyTorch layers that families share, and CUDA graphs. Nothing here imports vLLM."""
