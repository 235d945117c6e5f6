"""MiMo-Audio: a language model that reads and writes speech, and the audio tokenizer (`codec`) for it.

A *frame* is one code for each channel. A *group* is a few frames, and takes one position of the model.
"""
