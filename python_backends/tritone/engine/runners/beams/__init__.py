"""Greedy decoding and beam search for a model with an encoder.

To vLLM a search is one request, whose prompt is the source. Its blocks of the KV cache hold, in each decoder
layer, the source's keys and values and then those of its beams, step by step:

    source 0 ... source n | step 0: beam 0 ... beam w | step 1: beam 0 ... beam w | ...

So the beams read one copy of the source. Reordering them copies no KV cache: a *cache indirection* table,
as in TensorRT-LLM, says which beam's entry each beam reads at each step.

A greedy search may keep the encoder's output instead, in a buffer with a place for each slot, and attend to
that in every layer: see `kernels.absorbed_attention`. Its blocks then hold only its own steps.
"""
