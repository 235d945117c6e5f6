"""A client for Tritone's speech models, over Triton's gRPC protocol."""

from tritone_client.aio import AsyncClient
from tritone_client.client import Client
from tritone_client.errors import (
    Busy,
    Cancelled,
    InvalidArgument,
    NotFound,
    TooLarge,
    TritoneError,
    Unavailable,
)
from tritone_client.types import (
    FLUSH,
    Audio,
    BriefingOptions,
    CloningOptions,
    MimoOptions,
    Reply,
    Segment,
    SpeechOptions,
    Summary,
    SummaryOptions,
    Voice,
    VoiceInfo,
    Word,
)

__all__ = [
    "FLUSH",
    "AsyncClient",
    "Audio",
    "BriefingOptions",
    "Busy",
    "Cancelled",
    "Client",
    "CloningOptions",
    "InvalidArgument",
    "MimoOptions",
    "NotFound",
    "Reply",
    "Segment",
    "SpeechOptions",
    "Summary",
    "SummaryOptions",
    "TooLarge",
    "TritoneError",
    "Unavailable",
    "Voice",
    "VoiceInfo",
    "Word",
]
