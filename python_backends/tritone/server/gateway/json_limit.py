"""A limit on the values in a JSON text. Parsing makes an object of each, at up to 30 times its bytes."""

import json

from tritone_client import TooLarge

MAX_VALUES = 200_000  # a voice in numbers, the most that any route takes, has about 33,000


def check(body: bytes | str) -> None:
    """Keys count as values. The text need not be valid JSON."""
    if len(body) <= MAX_VALUES:
        return
    text = body if isinstance(body, str) else body.decode(json.detect_encoding(body), "replace")
    if text.count("\\"):
        text = text.replace("\\\\", "").replace('\\"', "")  # so that every quote opens or closes a string
    parts = text.split('"', 2 * MAX_VALUES + 2)
    outside = "".join(parts[::2])
    if len(parts) > 2 * MAX_VALUES + 1 or sum(map(outside.count, "[{,:")) > MAX_VALUES:
        raise TooLarge(f"the JSON is over the limit of {MAX_VALUES:,} values")
