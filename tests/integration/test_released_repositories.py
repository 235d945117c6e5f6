"""Model repositories that were copied or exported from the release, served with today's package."""

import json
import shutil

import pytest

from support import joined, recording, serving, snr
from support.bart import article
from support.gateway import FIXED, TEXT
from support.narration import cues_of
from tritone.cli import main
from tritone_client import Client, InvalidArgument

SAME = 50  # dB


@pytest.fixture(scope="module")
def old_server(release, tmp_path_factory, model_folder, bart_folder, mimo_folder):
    """It loads every folder: a whole copy, and beside it an export of XTTS."""
    repository = shutil.copytree(release.repository, tmp_path_factory.mktemp("released") / "models")
    release.tritone("export", repository, "--prefix=old_", f"--model={model_folder}")
    engine = json.dumps({"gpu_memory_utilization": 0.12, "max_num_seqs": 16})
    variables = {
        **{"TRITONE_BART_MODEL": str(bart_folder), "TRITONE_BART_VLLM": engine},
        **{"TRITONE_MIMO_MODEL": str(mimo_folder / "llm"), "TRITONE_MIMO_VLLM": engine},
        "TRITONE_MIMO_TOKENIZER": str(mimo_folder / "tokenizer"),
    }
    with serving(model_folder, source=repository, only=["*"], variables=variables, lean=True) as server:
        yield server


@pytest.mark.parametrize("prefix", ["", "old_"], ids=["copy", "export"])
def test_xtts(old_server, prefix):
    with Client(old_server.address.grpc_url, prefix=prefix, timeout=120) as client:
        client.add_voice(f"{prefix}buzz", recording())
        with pytest.raises(InvalidArgument, match="has no input 'keep_audio'"):
            client.add_voice("private", recording(), keep_audio=False)
        options = FIXED | {"voice": f"{prefix}buzz"}
        whole = client.speak(TEXT, **options).samples
        assert whole.std() > 0
        assert snr(client.speak(TEXT, model="xtts_ensemble", **options).samples, whole) > SAME
        assert snr(joined(client.stream(TEXT, **options)), whole) > SAME
        assert snr(joined(client.stream(iter([TEXT]), **options)), whole) > SAME


def test_captions_need_no_word_times(old_server, tmp_path):
    flags = [f"--url={old_server.address.grpc_url}", f"-o{tmp_path}/a.wav", f"--captions={tmp_path}/a.srt"]
    assert main(["speak", "Hello there.", "--min-tokens=5", "--max-tokens=5", *flags]) == 0
    [(text, start, end)] = cues_of(tmp_path / "a.srt")
    assert text == "Hello there." and start == 0 < end


def test_bart_and_the_briefing(old_server):
    with Client(old_server.address.grpc_url, timeout=120) as client:
        summary = client.summarize(article(0), num_beams=1).text
        assert "".join(piece.text for piece in client.stream_summary(article(0))) == summary != ""
        audio, pieces = zip(*client.brief(article(0), **FIXED), strict=True)
        assert "".join(piece.text for piece in pieces) == summary and joined(audio).std() > 0


def test_mimo(old_server):
    with Client(old_server.address.grpc_url, timeout=120) as client:
        options = FIXED | {"model": "mimo", "voice": recording(), "think": False}
        whole = client.speak(TEXT, **options).samples
        assert whole.std() > 0 and len(joined(client.stream(TEXT, **options))) == len(whole)
