import os
import subprocess
import sys

import pytest

from support import eventually
from tritone.core.liveness import VARIABLE, LivenessMonitor


@pytest.mark.parametrize(
    ("ending", "dead"), [("lock.release()", False), ("lock.abandon(); input()", True), ("", True)]
)
def test_a_death_is_told_from_an_unload(tmp_path, ending, dead):
    script = "from tritone.core.liveness import InstanceLock; lock = InstanceLock('a.b'); "
    script += "lock.acquire(); print(flush=True); input();"
    monitor, pipes = (
        LivenessMonitor(tmp_path),
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0},
    )
    variables = os.environ | {VARIABLE: str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script + ending], env=variables, **pipes) as child:
        child.stdout.readline()
        assert monitor.dead() == []
        child.stdin.write(b"\n")
        if not dead:
            child.wait()
        eventually(lambda: monitor.dead() == [f"a.b-{child.pid}"] * dead, 10)
        child.kill()
