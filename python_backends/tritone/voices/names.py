"""What a voice can be called."""

import hashlib
import unicodedata

from tritone.core.errors import InvalidArgumentError, quoted

LONGEST = 100
_HIDDEN = ("Cc", "Cs", "Zl", "Zp")  # controls, halves of pairs and line breaks


def canonical(name: str) -> str:
    """An accent is the same whether it is typed with its letter or after it."""
    return unicodedata.normalize("NFC", name) if len(name) <= 4 * LONGEST else name


def checked(name: str) -> str:
    name = canonical(name)
    if not 1 <= len(name) <= LONGEST:
        raise InvalidArgumentError(f"a voice's name must have 1 to {LONGEST} characters, not {len(name):,}")
    if name != name.strip() or any(c in "/\\" or unicodedata.category(c) in _HIDDEN for c in name):
        raise InvalidArgumentError(
            f"{quoted(name)} cannot name a voice: leave out slashes, control characters and outer spaces"
        )
    return name


def digest(name: str) -> str:
    """Stands for the name on disk, where no name must act as a path, or match another by its case."""
    return hashlib.sha256(canonical(name).encode("utf-8", "surrogatepass")).hexdigest()[:32]
