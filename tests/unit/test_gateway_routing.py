"""The gateway's file of models."""

import pytest

from tritone import families
from tritone.core.errors import InvalidArgumentError
from tritone.server.gateway import routing
from tritone.server.gateway.routing import Route, Routing
from tritone.server.gateway.service import Service
from tritone.server.gateway.settings import Settings


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(routing, "_CHECK_SECONDS", -1)
    return tmp_path / "models.toml"


def settings(file, chosen="xtts,mimo,bart"):
    return Settings("", "team_", families.parse(chosen), models=str(file))


def test_a_file_as_notepad_saves_it(file):
    file.write_bytes('\ufeff# ours\r\n"v2.1" = "green_xtts"\r\n"été" = \'mimo\''.encode())
    assert Routing(settings(file)).routes() == {
        "xtts": Route("xtts", "team_"),
        "mimo": Route("mimo", "team_"),
        "v2.1": Route("xtts", "green_"),
        "été": Route("mimo", ""),
    }


def test_only_what_is_called_must_be_ready(file):
    file.write_text('xtts = "blue_xtts"\nnext = "green_xtts"\nsame = "green_xtts"')
    served = sorted((family.name, prefix) for family, prefix in Service(settings(file)).served())
    assert served == [("bart", "team_"), ("mimo", "team_"), ("xtts", "blue_"), ("xtts", "green_")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read: No such file"),
        (b"", "names no model"),
        (b"xtts = green_xtts", "not TOML"),
        ('xtts = "green_xtts"'.encode("utf-16"), "not TOML in UTF-8"),
        (b'v2.1 = "green_xtts"', "quote a name that has a dot"),
        (b'xtts = "green_"', "ends in xtts, not 'green_'"),
        (b'next = "green_mimo"', "ends in xtts, not 'green_mimo'"),
        (b'mimo = "green_mimo"', "add it to --families"),
    ],
)
def test_a_faulty_file_stops_a_start_and_changes_nothing_later(file, content, cause, capsys):
    file.write_text('xtts = "blue_xtts"')
    running = Routing(settings(file, "xtts"))
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(InvalidArgumentError, match=cause):
        Routing(settings(file, "xtts"))
    assert [running.routes(report=True) for _ in range(2)] == [{"xtts": Route("xtts", "blue_")}] * 2
    assert capsys.readouterr().err.count(cause) == 1
    file.write_text('xtts = "green_xtts"')
    assert running.routes() == {"xtts": Route("xtts", "green_")}


def test_a_familys_name_stays_its_own(file):
    file.write_text('xtts = "green_mimo"')
    with pytest.raises(InvalidArgumentError, match="ends in xtts, not"):
        Routing(settings(file))
