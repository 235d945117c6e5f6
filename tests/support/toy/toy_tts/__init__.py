"""A whole speech family in another package: each word is a tone, with a token for each of its letters."""
