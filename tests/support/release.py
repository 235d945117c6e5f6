"""The code of the release that later ones must keep working, without nano's weights.

The archive is `git archive 51b6774 client python_backends model_repository`.
"""

import os
import subprocess
import sys
import tarfile

from support import ROOT

ARCHIVE = ROOT / "tests/stored/release-51b6774.tar.xz"


class Release:
    def __init__(self, folder):
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(folder, filter="data")
        self.repository = folder / "model_repository"
        self.variables = {"PYTHONPATH": f"{folder / 'python_backends'}{os.pathsep}{folder / 'client'}"}

    def python(self, *arguments, **variables):
        """The output of a Python whose `tritone` and `tritone_client` are the release's."""
        return python(*arguments, **self.variables, **variables)

    def tritone(self, *arguments, **variables):
        return self.python("-m", "tritone_client", *arguments, **variables)


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout
