"""Streams of tokens from an engine model to an entry model, over ordinary request-response calls.

An `EngineClient` sends `Submit`, and whichever instance Triton picks takes the jobs and gives its own id.
The client then keeps one `Poll` open with that `EngineServer`, which returns the new tokens of all the
client's jobs at once. Triton cannot address an instance, so a `Poll` or a `Cancel` that reaches another one
comes straight back, and is sent again.
"""
