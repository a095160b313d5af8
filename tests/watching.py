"""A real watcher process, and waiting for what it does."""

import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import VAULTMEM
from vaultmem.backends.local import ask_watcher
from vaultmem.backends.socket import exchange


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return result


class Watching:
    def __init__(self, root, *options, command=VAULTMEM, verb="watch"):
        self.root = root
        self._log = Path(tempfile.mkstemp(dir=Path.home())[1])
        with self._log.open("wb") as log:
            self.process = subprocess.Popen([*command, verb, "--vault", root, *options], stdout=log, stderr=log)

    def __enter__(self):
        eventually(lambda: self.process.poll() is not None or exchange(self.root, "state"))
        assert self.process.poll() is None, self.log
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def search(self, query, **options):
        """Through the socket only. On a busy machine a call may time out, and is then made again."""
        return eventually(lambda: ask_watcher(self.root, "search", {"query": query, **options}))

    def found(self, query):
        return sorted({hit.path for hit in self.search(query, mode="keyword", limit=1000).hits})
