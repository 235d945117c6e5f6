"""Each way to ask Qwen3-TTS for speech: as a request's inputs, and as the reference's arguments."""

import io
from typing import NamedTuple

import numpy as np
import soundfile
import torch

from references.qwen3 import reference_speech
from support import DEVICE, as_tensor, recording
from tritone.families.qwen3.checkpoint.talker import build
from tritone.families.qwen3.prompts import Prompts
from tritone.nn.layers import Layers

TEXT = "The quiet harbour, at 7."
VOICE = recording(1.5, rate=24000)
_SAMPLES = soundfile.read(io.BytesIO(VOICE), dtype="float32")
_LANGUAGES = {"en": "english", "zh": "chinese", "de": "german", "auto": "auto"}
_THEIR_NAMES = {"voice": "speaker", "instruction": "instruct", "reference_text": "ref_text"}
_CLONE = {"reference_audio": VOICE}


class Mode(NamedTuple):
    kind: str  # of checkpoint
    inputs: dict


# A transcript's prompt differs by whether the text or the recording's 19 frames are longer.
MODES = {
    "vector": Mode("base", _CLONE | {"language": "en"}),
    "vector, whole text": Mode("base", _CLONE | {"non_streaming_mode": True}),
    "transcript": Mode("base", _CLONE | {"reference_text": "So it went, on and on.", "language": "de"}),
    "transcript, short": Mode("base", _CLONE | {"reference_text": "So.", "text": "Yes."}),
    "transcript, whole text": Mode("base", _CLONE | {"reference_text": "So.", "non_streaming_mode": True}),
    "preset": Mode("custom_voice", {"voice": "Ryan", "language": "en"}),
    "preset, streaming text": Mode("custom_voice", {"voice": "serena", "non_streaming_mode": False}),
    "preset, dialect": Mode("custom_voice", {"voice": "eric", "language": "zh", "text": "你好，世界。"}),
    "preset, instruction": Mode("custom_voice", {"voice": "vivian", "instruction": "In a whisper."}),
    "design": Mode("voice_design", {"instruction": "An old, warm voice.", "language": "en"}),
    "design, streaming text": Mode("voice_design", {"instruction": " Calm. ", "non_streaming_mode": False}),
}


def modes_of(kind, size="1b7"):
    """Only the 1.7B models take an instruction."""
    return [
        name
        for name, mode in MODES.items()
        if mode.kind == kind and (size == "1b7" or "instruction" not in mode.inputs)
    ]


def request_of(mode):
    return {"text": TEXT} | MODES[mode].inputs


def reference_of(reference, mode, frames, **settings):
    """The reference's greedy codes and samples."""
    given = {_THEIR_NAMES.get(name, name): value for name, value in request_of(mode).items()}
    given["language"] = _LANGUAGES[given.get("language", "auto")]
    if given.pop("reference_audio", None):
        given |= {"ref_audio": _SAMPLES, "x_vector_only_mode": "ref_text" not in given}
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more only slow a small model down
    try:
        return reference_speech(reference, given.pop("text"), frames, **given, **settings)
    finally:
        torch.set_num_threads(threads)


def talker_inputs(reference, checkpoint, mode):
    """What `qwen3_talker` takes for a mode. A cloned voice is the reference's, to test the talker alone."""
    inputs = request_of(mode)
    inputs["text_tokens"] = np.array(checkpoint.tokenizer.encode(inputs.pop("text")), np.int32)
    if inputs.pop("reference_audio", None):
        [voice] = reference.create_voice_clone_prompt(_SAMPLES, "Any words.")
        inputs["speaker_embedding"] = voice.ref_spk_embedding.cpu().numpy()
        if "reference_text" in inputs:
            inputs["reference_codes"] = voice.ref_code.cpu().numpy().astype(np.int32)
    return inputs


def plain_talker(folder):
    with DEVICE:
        talker, weights = build(str(folder), Layers())
    talker.load_state_dict(dict(weights))
    return talker


@torch.inference_mode()
def plain_pass(talker, checkpoint, inputs, codes):
    """Each position's text token, and the hidden state behind each frame of `codes`, with no KV cache."""
    prompts = Prompts(checkpoint)
    opening = prompts.opening({name: as_tensor(name, value) for name, value in inputs.items()})
    rows, text, _ = prompts.prompt(opening, inputs["text_tokens"])
    later = np.column_stack([text.take(range(len(codes) - 1), mode="clip"), codes[:-1]])
    tokens = torch.tensor(np.concatenate([rows, later]), device=DEVICE)
    vectors = torch.zeros(len(tokens), checkpoint.config.talker.width, device=DEVICE)
    if opening.vector is not None:
        vectors[len(opening.rows) - 2] = torch.tensor(opening.vector)
    return tokens[:, 0].tolist(), talker.transform(talker.embed(tokens, None, None, vectors))[-len(codes) :]
