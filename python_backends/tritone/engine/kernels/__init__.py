"""GPU kernels, in Triton the language. Tests compare each with a reference in PyTorch."""
