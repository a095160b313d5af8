"""A clone that runs the last release, whose code is taken from the project's own history."""

import io
import json
import os
import subprocess
import sys
import zipfile
from types import SimpleNamespace

from tests.support import PROJECT
from tests.sync.team import Machine

RELEASE = "39fdd53"
MISSING = f"this checkout's history lacks commit {RELEASE}, so no clone can run the release"

_SERVE = """
import json, operator, sys, vaultmem
print(json.dumps(vaultmem.__file__), flush=True)
for line in sys.stdin:
    name, arguments = json.loads(line)
    with vaultmem.open_vault(sys.argv[1], operator=sys.argv[2]) as vault:
        print(json.dumps(operator.attrgetter(name)(vault)(*arguments), default=vars), flush=True)
"""


def unpack_release(folder, commit=RELEASE):
    """Put the release's package in a folder. False if the history lacks it."""
    done = subprocess.run(["git", "archive", "--format=zip", commit, "vaultmem"], cwd=PROJECT, capture_output=True)
    if not done.returncode:
        with zipfile.ZipFile(io.BytesIO(done.stdout)) as archive:
            archive.extractall(folder)
    return not done.returncode


class ReleaseMachine(Machine):
    """Its vault's methods run in a process that has imported the release."""

    def __init__(self, machine, code):
        super().__init__(machine.root, machine.operator)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, self.root, self.operator],
            cwd=code,
            env=os.environ | {"PYTHONPATH": str(code)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert json.loads(self._process.stdout.readline()).startswith(str(code))

    @property
    def vault(self):
        return _Method(self._process, ())

    def sync_killed(self, at):
        self.sync()
        return False

    def close(self):
        self._process.communicate()


class _Method:
    def __init__(self, process, names):
        self._process, self._names = process, names

    def __getattr__(self, name):
        return _Method(self._process, (*self._names, name))

    def __call__(self, *arguments):
        print(json.dumps([".".join(self._names), arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline(), object_hook=lambda fields: SimpleNamespace(**fields))
