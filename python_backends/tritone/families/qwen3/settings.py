"""A request's settings for the talker, and their limits."""

from tritone.core import tensors
from tritone.core.errors import InvalidArgumentError, NotFoundError, quoted
from tritone.core.tensors import Tensors
from tritone.engine.types import Sampling
from tritone.families.qwen3.checkpoint.config import BASE, CUSTOM_VOICE, Config, Defaults

INPUTS = (
    *(
        "temperature",
        "top_k",
        "top_p",
        "repetition_penalty",
        "audio_temperature",
        "audio_top_k",
        "audio_top_p",
    ),
    *("min_tokens", "max_tokens", "seed", "language", "instruction", "non_streaming_mode"),
)
MAX_FRAMES = 2048  # of one segment
AUTO = "auto"  # the model is told no language
# The checkpoints know a language by its English name.
LANGUAGES = {
    **{"de": "german", "en": "english", "es": "spanish", "fr": "french", "it": "italian"},
    **{"ja": "japanese", "ko": "korean", "pt": "portuguese", "ru": "russian", "zh": "chinese"},
}
_CODES = {name: code for code, name in LANGUAGES.items()}
_DEFAULT_SPEAKER = "ryan"
_FRAME_SECONDS = 0.08
_LEAST_FRAMES = 2  # before which the reference never stops


def sampling(inputs: Tensors, config: Config) -> tuple[Sampling, Sampling]:
    """For a frame's first code, and for the others. Lengths count frames."""
    least = tensors.integer(inputs, "min_tokens", 0, 0, MAX_FRAMES)
    most = tensors.integer(inputs, "max_tokens", MAX_FRAMES, 1, MAX_FRAMES)
    if least > most:
        raise InvalidArgumentError(f"min_tokens is {least}, above max_tokens of {most}")

    def read(prefix: str, defaults: Defaults, vocab: int, penalty: float) -> Sampling:
        return Sampling(
            temperature=tensors.real(inputs, f"{prefix}temperature", defaults.temperature, 0, 10),
            top_k=tensors.integer(inputs, f"{prefix}top_k", min(defaults.top_k, vocab), 0, vocab),
            top_p=tensors.real(inputs, f"{prefix}top_p", defaults.top_p, 0, 1),
            repetition_penalty=penalty,
            min_tokens=max(least, _LEAST_FRAMES),
            max_tokens=most,
        )

    penalty = tensors.real(inputs, "repetition_penalty", config.repetition_penalty, 0.1, 100)
    first = read("", config.talker_sampling, config.vocab, penalty)
    # A request for greedy decoding means all the codes, unless it says otherwise.
    others = (
        config.predictor_sampling if first.temperature else config.predictor_sampling._replace(temperature=0)
    )
    return first, read("audio_", others, config.codebook_size, 1)


def least_seconds(inputs: Tensors) -> float:
    """How long `min_tokens` makes a segment."""
    return tensors.integer(inputs, "min_tokens", 0, 0, MAX_FRAMES) * _FRAME_SECONDS


def whole_text(inputs: Tensors, config: Config) -> bool:
    """Whether all the text comes before the first frame, or one token with each."""
    return tensors.flag(inputs, "non_streaming_mode", config.kind != BASE)


def language_name(language: str, config: Config) -> str:
    """One of `config.languages`, or AUTO, from a code such as `en-GB` or from that name itself."""
    given = language.lower() or AUTO
    name = LANGUAGES.get(given.replace("_", "-").partition("-")[0], given)
    if name != AUTO and name not in config.languages:
        known = ", ".join(sorted(_CODES.get(each, each) for each in config.languages))
        raise InvalidArgumentError(
            f"language {quoted(language)} is not supported by Qwen3-TTS; use {known} or auto"
        )
    return name


def language_code(language: str, config: Config) -> str:
    """The code of the language whose spelling applies, or AUTO."""
    name = language_name(language, config)
    return "zh" if name.endswith("_dialect") else _CODES.get(name, AUTO)


def preset(name: str, config: Config) -> str:
    """One of `config.speakers`, or none. With no name, a CustomVoice checkpoint gives its default."""
    if not name:
        has_default = config.kind == CUSTOM_VOICE and config.speakers
        return min(config.speakers, key=lambda each: each != _DEFAULT_SPEAKER) if has_default else ""
    if name.lower() not in config.speakers:
        known = ", ".join(sorted(config.speakers)) or "none"
        raise NotFoundError(f"voice {quoted(name)} is not a preset of this checkpoint, which has {known}")
    return name.lower()


def refuse_cloning(given: list[str], config: Config) -> None:
    """`given` are the inputs of a request that describe a cloned voice."""
    if given and config.kind != BASE:
        raise InvalidArgumentError(
            f"{given[0]} needs a Base checkpoint, the only kind that clones; this one is {config.kind}"
        )
