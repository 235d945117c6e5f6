"""What `tritone check` looks at."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAILED"]  # a note is worth knowing, but stops nothing
    subject: str
    text: str

    @classmethod
    def of(cls, passed: bool, subject: str, text: str) -> "Finding":
        return cls("ok" if passed else "FAILED", subject, text)
