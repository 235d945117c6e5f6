"""Each task as a request to an entry model, and as a call of the reference's own pipeline."""

import contextlib
import functools
import queue
import sys
import types
from typing import NamedTuple
from unittest import mock

import numpy as np
import soundfile
import torch
import tritonclient.grpc as triton_grpc
from tritonclient.utils import np_to_triton_dtype

from references.mimo import lm_code, reference_codec, reference_lm, reference_mel
from support import as_tensor, idle, metric, recording

FILES = {
    "voice": recording(1.1, pitch=110),
    "heard": recording(0.9, pitch=220, rate=16000, kind="FLAC"),
    "earlier": recording(0.5, pitch=170, rate=24000, channels=2),
    "reply": recording(2.0, pitch=130),
}
VOICE, HEARD, EARLIER, REPLY = FILES.values()
TEXT, LONG_REPLY = (
    "Good morning, Dr. Lee: it is 7 o'clock.",
    "The river is wide, and the harbour is quiet. " * 3,
)


def _messages(*contents):
    return [{"role": ("user", "assistant")[at % 2], "content": each} for at, each in enumerate(contents)]


# The reference takes a recording by its path, so these run in a folder that holds `FILES`.
TASKS = {
    "speak": ({"text": TEXT}, lambda it: it.tts_sft(TEXT, "out")),
    "speak in capitals": ({"text": "GOOD MORNING."}, lambda it: it.tts_sft("GOOD MORNING.", "out")),
    "speak Chinese": ({"text": "今天天气很好。"}, lambda it: it.tts_sft("今天天气很好。", "out")),
    "speak in a style": (
        {"text": TEXT, "instruction": "in a whisper"},
        lambda it: it.tts_sft(TEXT, "out", instruct="in a whisper"),
    ),
    "speak in a voice": (
        {"text": TEXT, "reference_audio": VOICE},
        lambda it: it.tts_sft(
            f"Please convert this text to speech: {TEXT}", "out", read_text_only=False, prompt_speech="voice"
        ),
    ),
    "speak in a voice and a style": (
        {"text": TEXT, "instruction": "slowly", "reference_audio": VOICE},
        lambda it: it.tts_sft(TEXT, "out", instruct="slowly", prompt_speech="voice"),
    ),
    "transcribe": ({"task": "transcribe", "input_audio": HEARD}, lambda it: it.asr_sft("heard")),
    "transcribe Chinese": (
        {"task": "transcribe", "input_audio": HEARD, "language": "zh-CN"},
        lambda it: it.audio_understanding_sft("heard", "请将这段语音转换为文字"),
    ),
    "ask about audio": (
        {"task": "ask", "input_audio": HEARD, "text": "Who speaks?"},
        lambda it: it.audio_understanding_sft("heard", "Who speaks?"),
    ),
    "ask with thought": (
        {"task": "ask", "input_audio": HEARD, "text": "Why?", "think": True},
        lambda it: it.audio_understanding_sft("heard", "Why?", thinking=True),
    ),
    "ask aloud": (
        {"task": "ask", "input_audio": HEARD, "history_audio": [EARLIER, b""], "history_text": ["", "Yes."]},
        lambda it: it.speech2text_dialogue_sft_multiturn(_messages("earlier", "Yes.", "heard")),
    ),
    "ask in writing": (
        {"task": "ask", "text": "And then?", "history_text": ["Hello.", "Hello to you."]},
        lambda it: it.text_dialogue_sft_multiturn(_messages("Hello.", "Hello to you.", "And then?")),
    ),
    "converse": (
        {"task": "converse", "input_audio": HEARD},
        lambda it: it.spoken_dialogue_sft("heard", "out"),
    ),
    "converse with everything": (
        {
            **{
                "task": "converse",
                "input_audio": HEARD,
                "instruction": "Be brief.",
                "reference_audio": VOICE,
            },
            "history_text": ["", "Yes.", "", LONG_REPLY],
            "history_audio": [EARLIER, REPLY, HEARD, EARLIER],
        },
        lambda it: it.spoken_dialogue_sft_multiturn(
            _messages(
                *("earlier", {"text": "Yes.", "audio": "reply"}),
                *("heard", {"text": LONG_REPLY, "audio": "earlier"}, "heard"),
            ),
            "out",
            system_prompt="Be brief.",
            prompt_speech="voice",
        ),
    ),
}


class Reference:
    """The reference's `MimoAudio` around its own modules in float32, with the first wording of each ask."""

    def __init__(self, folder, scratch):
        self._scratch = scratch
        for name, data in FILES.items():
            (scratch / name).write_bytes(data)
        stand_in = types.SimpleNamespace(MiMoAudioTokenizer=None)  # that package needs flash-attn
        sys.modules.setdefault("mimo_audio_tokenizer", stand_in)
        self._code = code = lm_code("mimo_audio")
        code.random = types.SimpleNamespace(choice=lambda asks: next(filter(str.isascii, asks), asks[0]))
        lm, codec = reference_lm(folder), reference_codec(folder)
        with (
            mock.patch.object(code.MiMoAudioForCausalLM, "from_pretrained", lambda *_, **__: lm),
            mock.patch.object(code, "MiMoAudioTokenizer", mock.Mock()),
            mock.patch.object(code, "MelSpectrogram", mock.Mock()),
        ):
            self.pipeline = it = code.MimoAudio(str(folder / "llm"), "", "cpu")
        self.codec = it.mimo_audio_tokenizer = codec
        it.mel_transform = reference_mel(codec.config)

    def prompt(self, call):
        """The rows that it would generate from, its stop tokens, and its samplers."""
        it = self.pipeline
        with self._among_files(), mock.patch.object(it, "forward") as forward:
            call(it)
        [ids], named = forward.call_args
        groups = ids.T.reshape(-1, it.group_size, 1 + it.audio_channels).numpy()
        rows = np.concatenate([groups[:, 0, :1], groups[:, :, 1:].reshape(len(groups), -1)], 1)
        rows[rows[:, 0] != it.empty_token, 1:] = -1
        return rows, named["stopping_criteria"][0].stop_token_ids, it.get_task_sampler(named["task_name"])

    def reply(self, call, max_tokens):
        """Its greedy text and samples, and whether it would have gone on."""
        it, greedy = self.pipeline, self._code.MiMoSampler(do_sample=False)
        prompt, stops, _ = self.prompt(call)
        with (
            self._among_files(),
            # It drops its last token, even one that is no stop.
            mock.patch.object(it, "forward", functools.partial(it.forward, max_new_tokens=max_tokens + 1)),
            mock.patch.object(it, "get_task_sampler", lambda _: {"global": greedy, "local": greedy}),
            mock.patch.object(it, "save_wav") as saved,
        ):
            text = call(it)
        made = it.history.reshape(-1, it.group_size * (1 + it.audio_channels))[len(prompt) :, 0].tolist()
        audio = saved.call_args[0][1].flatten().numpy() if saved.called else np.zeros(0, np.float32)
        for special in it.tokenizer.added_tokens_decoder.values():
            text = text.replace(special.content, "") if special.special else text
        return text.strip(), audio, not stops & set(made[:max_tokens])

    def codes(self, file):
        (self._scratch / "any").write_bytes(file)
        with self._among_files():
            return self.pipeline.preprocess_input("any").reshape(-1, self.pipeline.audio_channels).numpy()

    @contextlib.contextmanager
    def _among_files(self):
        def load(path):  # torchaudio's own needs TorchCodec
            samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
            return torch.from_numpy(samples.T), rate

        with contextlib.chdir(self._scratch), mock.patch("torchaudio.load", load):
            yield


def as_tensors(inputs):
    reals = ("audio_temperature", "audio_top_p")
    return {
        name: np.array([value], np.float32) if name in reals else as_tensor(name, value)
        for name, value in inputs.items()
    }


class Result(NamedTuple):
    responses: list

    def joined(self, name):
        return np.concatenate([response[name] for response in self.responses if name in response] or [[]])

    @property
    def audio(self):
        return self.joined("audio")

    @property
    def text(self):
        return "".join(piece.decode() for piece in self.joined("reply_text"))

    @property
    def truncated(self):
        return bool(self.responses[-1]["truncated"][0])


@contextlib.contextmanager
def opened(server, model, **inputs):
    """A request by NVIDIA's own client, as an iterator of responses. Leaving early cancels it."""
    tensors = [
        triton_grpc.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in as_tensors(inputs).items()
    ]
    arrived, ended = queue.SimpleQueue(), False

    def responses():
        nonlocal ended
        while not ended:
            result, error = arrived.get(timeout=120)
            ended = bool(error) or result.get_response().parameters["triton_final_response"].bool_param
            if error:
                raise error
            yield {output.name: result.as_numpy(output.name) for output in result.get_response().outputs}

    with triton_grpc.InferenceServerClient(server.address.grpc_url) as client:
        client.start_stream(lambda result, error: arrived.put((result, error)))
        client.async_stream_infer(model, tensors)
        try:
            yield responses()
        finally:
            client.stop_stream(cancel_requests=not ended)


def call(server, model, **inputs):
    with opened(server, model, **inputs) as responses:
        return Result(list(responses))


def freed(server):
    """Whether no request holds anything in any stage."""
    return idle(server) and not any(
        metric(server, f"vocoder_{name}") for name in ("streams", "cached_frames")
    )
