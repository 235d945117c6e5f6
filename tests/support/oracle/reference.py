"""Has coqui-tts write a checkpoint with random weights, and records what it computes from it.

Runs in the oracle's own environment: reference.py DATA_FOLDER OUTPUT_FOLDER small|full
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import soundfile
import torch
import torchaudio
from torch.nn.utils import parametrize
from trainer.io import save_model
from TTS.encoder.models.resnet import ResNetSpeakerEncoder
from TTS.tts.configs.xtts_config import XttsConfig
from TTS.tts.layers.tortoise.autoregressive import ConditioningEncoder
from TTS.tts.layers.xtts.hifigan_decoder import HifiDecoder
from TTS.tts.layers.xtts.perceiver_encoder import PerceiverResampler
from TTS.tts.layers.xtts.tokenizer import VoiceBpeTokenizer
from TTS.tts.models.xtts import Xtts

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))
NANO = Path(__file__).parents[3] / "python_backends/tritone/families/xtts/checkpoint/nano"
SMALL = {"gpt_layers": 3, "gpt_n_model_channels": 128, "gpt_n_heads": 2, "decoder_input_dim": 128}


def read_audio(path):
    """Takes the place of torchaudio's reader, which needs FFmpeg's libraries."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return torch.from_numpy(samples.T.copy()), rate


@torch.no_grad()
def randomise(model):
    """As initialised, norms and biases do nothing, some layers are zero and the vocoder is mostly bias."""
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point() or "torch_spec" in name:
            continue
        noise = torch.randn(tensor.shape)
        if name == "mel_stats":
            tensor.copy_(5 + 0.5 * noise)
        elif "waveform_decoder" in name:
            if name.endswith("bias"):
                tensor.mul_(0.1)
            elif name.endswith("original0"):
                tensor.mul_((1 + 0.1 * noise) * (2.5 if ".ups." in name else 1))
            elif "cond" in name:
                tensor.mul_(4)
        elif tensor.ndim == 1:
            tensor.copy_(0.1 * noise + name.endswith(("weight", "gamma", "running_var")))
        elif "embedding" in name or name.endswith("latents"):
            tensor.copy_(noise)
        else:
            inputs = len(tensor) if name.startswith("gpt.gpt.h.") else tensor[0].numel()
            tensor.copy_(noise / inputs**0.5)
    model.gpt.mel_head.bias[model.gpt.stop_audio_token] += 2.5  # so that speech can end by itself


def write_checkpoints(data, folder, size):
    config = XttsConfig()
    config.load_json(data / "xtts/config.json")
    for name, value in SMALL.items() if size == "small" else ():
        setattr(config.model_args, name, value)
    model = Xtts(config)
    model.tokenizer = VoiceBpeTokenizer(data / "xtts/vocab.json")
    model.init_models()
    randomise(model)
    for layout in ("coqui", "fine-tune"):
        (folder / layout).mkdir(parents=True)
        config.save_json(folder / layout / "config.json")
        shutil.copy(data / "xtts/vocab.json", folder / layout)
    # The published file holds the configuration as an object; Coqui's trainer writes a dict.
    torch.save({"model": model.state_dict(), "config": config}, folder / "coqui/model.pth")
    trained = torch.nn.ModuleDict({"xtts": model, "dvae": torch.nn.Linear(2, 2)})
    optimizer = torch.optim.AdamW(trained.parameters())
    save_model(
        config,
        trained,
        folder / "fine-tune/checkpoint_100.pth",
        current_step=100,
        epoch=1,
        optimizer=[optimizer],
    )
    return config


def load_nano():
    """Xtts fixes some sizes that its modules leave open, so those modules are made again."""
    config = XttsConfig()
    config.load_json(NANO / "config.json")
    config.gpt_cond_len, config.gpt_cond_chunk_len, config.max_ref_len = 30, 4, 30
    config.model_args.gpt_use_perceiver_resampler = True
    model = Xtts(config)
    model.tokenizer = VoiceBpeTokenizer(NANO / "vocab.json")
    model.init_models()
    model.gpt.conditioning_encoder = ConditioningEncoder(80, 256, attn_blocks=1, num_attn_heads=4)
    model.gpt.conditioning_perceiver = PerceiverResampler(dim=256, depth=1, heads=1)
    decoder = model.hifigan_decoder = HifiDecoder(decoder_input_dim=256, upsample_initial_channel_decoder=256)
    decoder.speaker_encoder = ResNetSpeakerEncoder(
        layers=[1] * 4,
        num_filters=[8, 16, 32, 64],
        log_input=True,
        use_torch_spec=True,
        audio_config=decoder.speaker_encoder_audio_config,
    )
    for module in list(decoder.modules()):
        if parametrize.is_parametrized(module):
            parametrize.remove_parametrizations(module, "weight")
    missing, unexpected = model.load_state_dict(torch.load(NANO / "model.pth")["model"], strict=False)
    assert not unexpected, unexpected
    assert all("torch_spec" in name or "text_head" in name for name in missing), missing
    model.eval()
    return model


def run_case(model, data, case):
    options = {name: model.config[name] for name in ("gpt_cond_len", "gpt_cond_chunk_len", "max_ref_len")}
    options |= case["cloning"]
    options["max_ref_length"] = options.pop("max_ref_len")
    voice = model.get_conditioning_latents([str(data / name) for name in case["recordings"]], **options)
    text_tokens = model.tokenizer.encode(case["text"].strip().lower(), "en")
    greedy = {"do_sample": False, "repetition_penalty": model.config.repetition_penalty}
    greedy |= {"min_new_tokens": case["min_tokens"], "max_new_tokens": case["max_tokens"]}
    tokens = model.gpt.generate(voice[0], torch.tensor([text_tokens], device=model.device), **greedy)
    spoken = model.inference(case["text"], "en", *voice, **greedy)
    paced = model.inference(case["text"], "en", *voice, speed=case["speed"], **greedy)
    return {
        "gpt_cond_latent": voice[0][0].cpu().numpy(),
        "speaker_embedding": voice[1].flatten().cpu().numpy(),
        "text_tokens": np.array(text_tokens, np.int32),
        "tokens": tokens[0].int().cpu().numpy(),
        "latents": spoken["gpt_latents"][0],
        "audio": spoken["wav"],
        "audio_at_speed": paced["wav"],
    }


def main(data, folder, size):
    torchaudio.load = read_audio
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    config = write_checkpoints(data, folder, size)
    model = Xtts.init_from_config(config)
    model.load_checkpoint(config, checkpoint_path=folder / "fine-tune/checkpoint_100.pth")
    model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    with torch.inference_mode():
        for name, case in CASES["speech"].items():
            np.savez(folder / f"{name}.npz", **run_case(model, data, case))
        np.savez(folder / "nano.npz", **run_case(load_nano(), data, CASES["nano"]))
    readings = {text: model.tokenizer.encode(text.strip().lower(), "en") for text in CASES["texts"]}
    (folder / "texts.json").write_text(json.dumps(readings), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
