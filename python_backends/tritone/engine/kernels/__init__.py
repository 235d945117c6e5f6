"""GPU kernels, in Triton the language. Each has a twin in PyTorch that tests compare it with."""
