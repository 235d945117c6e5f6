"""Voices that users keep under a name."""

# The recordings that one request can make a voice from.
MAX_REFERENCES, MAX_REFERENCE_BYTES = 32, 128 << 20
