"""`--prefix` goes wherever `--url` does. tests/integration/test_upgrade.py uses it on a server."""

import json

import pytest

from support import ROOT
from support.release import python
from tritone.cli import main


def test_every_command_with_a_url_takes_a_prefix():
    commands = json.loads(python(ROOT / "tests/support/surface.py"))["commands"]
    with_url = [name for name, flags in commands.items() if "--url" in flags]
    assert len(with_url) >= 8
    assert [name for name in with_url if "--prefix" not in commands[name]] == []


@pytest.mark.parametrize(
    "command",
    ["speak Hi. -o hi.wav", "summarize Hi.", "bench", "voices list", "voices remove Ada"],
)
def test_a_prefix_needs_a_url(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main([*command.split(), "--prefix=team_"]) == 1
    assert "give its --url" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
