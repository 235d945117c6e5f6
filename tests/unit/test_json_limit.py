"""The gateway's count of a JSON text's values, held against what a parser makes of it."""

import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritone.server.gateway import json_limit
from tritone_client import TooLarge

LIMIT = 12
# In UTF-16 and UTF-32, the last two have the bytes of a quote and of a backslash.
STRINGS = st.text('"\\[{,:a\u2222\u5c5c', max_size=30)
VALUES = st.recursive(
    STRINGS | st.integers(),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(STRINGS, inner, max_size=8),
    max_leaves=30,
)


def inside(value):
    """How many keys and values it holds, at any depth. An empty list or object counts as holding one."""
    if not isinstance(value, list | dict):
        return 0
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return max(1, sum(1 + inside(item) for item in items))


@given(VALUES, st.sampled_from([None, "utf-8", "utf-8-sig", "utf-16", "utf-32-be"]))
def test_only_the_structure_counts_in_any_encoding(value, encoding):
    text = json.dumps([value], ensure_ascii=False)
    with mock.patch.object(json_limit, "MAX_VALUES", LIMIT):
        if inside([value]) > LIMIT:
            with pytest.raises(TooLarge):
                json_limit.check(text.encode(encoding) if encoding else text)
        else:
            json_limit.check(text.encode(encoding) if encoding else text)


def test_a_voice_in_numbers_is_far_below_the_limit():
    voice = {"gpt_cond_latent": [[0.123456] * 1024] * 32, "speaker_embedding": [0.123456] * 512}
    json_limit.check(json.dumps([voice] * 5))
    with pytest.raises(TooLarge):
        json_limit.check(json.dumps([voice] * 7))
