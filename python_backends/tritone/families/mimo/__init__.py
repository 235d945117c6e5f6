"""MiMo-Audio: a language model that reads and writes speech, and the audio tokenizer (`codec`) for it.

A *frame* is one code for each channel. A *group* (the paper's patch) is a few frames, at one position.
"""
