"""A runner executes the steps that vLLM's scheduler plans. Each is for one kind of decoding."""
