"""Generation for a model whose positions hold a text token, or a token and a group of audio codes.

vLLM sees only the text tokens. The worker keeps each sequence's rows, codes included, until the request ends,
so a preempted sequence is recomputed from them like any prompt.
"""
