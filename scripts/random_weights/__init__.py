"""Checkpoints with random weights, for tests and benchmarks. They make noise, at the real models' cost."""
