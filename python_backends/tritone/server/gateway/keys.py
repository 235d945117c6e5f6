"""The API keys: TRITONE_API_KEY, and the named ones in the file that TRITONE_API_KEYS points to."""

import hashlib
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tritone.core.errors import InvalidArgumentError, quoted

DEFAULT_NAME = "default"  # of TRITONE_API_KEY
MOST_KEYS = 1000
_NAME = re.compile(r"[\w.@-]{1,64}", re.ASCII)
_FIELDS = ("key", "max_requests", "all_metrics")


@dataclass(frozen=True)
class Key:
    name: str
    secret: str = field(repr=False)
    max_requests: int | None = None  # that are open at once, in all workers
    all_metrics: bool = False  # else /metrics shows it only its own


def digest(secret: bytes) -> bytes:
    """Keys are looked up by this, so the time that it takes says nothing of them."""
    return hashlib.sha256(secret).digest()


def load(default: str, file: str) -> dict[bytes, Key]:
    """By digest. No message quotes a value of the file."""
    keys = {digest(default.encode()): Key(DEFAULT_NAME, default, all_metrics=True)} if default else {}
    if not file:
        return keys
    try:
        tables = tomllib.loads(Path(file).read_text("utf-8-sig"))
        if not 1 <= len(tables) <= MOST_KEYS:
            raise ValueError(f"it must have from 1 to {MOST_KEYS:,} keys, not {len(tables):,}")
        for key in map(_key, tables, tables.values()):
            if key.name == DEFAULT_NAME and default:
                raise ValueError(f"the name {DEFAULT_NAME} is TRITONE_API_KEY's")
            if (same := keys.setdefault(digest(key.secret.encode()), key)) is not key:
                raise ValueError(f"{same.name} and {key.name} have the same key")
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"TRITONE_API_KEYS: {file}: save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise InvalidArgumentError(f"TRITONE_API_KEYS: {file}: {getattr(error, 'strerror', error)}") from None
    return keys


def _key(name: str, table: Any) -> Key:
    if not isinstance(table, dict):
        raise ValueError('each key is a table: a line [NAME], then a line key = "..."')
    if not _NAME.fullmatch(name):
        raise ValueError(f"the name {quoted(name)} must have 1 to 64 of A-Z, a-z, 0-9, _ . @ and -")
    if table.keys() - _FIELDS:
        raise ValueError(
            f'{name} can have only {", ".join(_FIELDS)}; a name with a dot needs quotes: ["a.b"]'
        )
    secret, limit, all_metrics = table.get("key"), table.get("max_requests"), table.get("all_metrics", False)
    if not isinstance(secret, str) or not secret.strip():
        raise ValueError(f'{name} needs key = "..."')
    if limit is not None and (type(limit) is not int or limit < 1):
        raise ValueError(f"max_requests of {name} must be a whole number from 1")
    if not isinstance(all_metrics, bool):
        raise ValueError(f"all_metrics of {name} must be true or false")
    return Key(name, secret.strip(), limit, all_metrics)
