"""Generation for a model whose positions each hold a text token and a frame of codes.

vLLM counts a frame as a token, and never sees it. The worker keeps each sequence's frames until the request
ends, so a preempted sequence is recomputed from them like any prompt.
"""
