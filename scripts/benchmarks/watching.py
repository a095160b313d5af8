"""A watcher in a process of its own, asked over its socket as the command line asks it."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.process import BenchError, timed
from benchmarks.workspace import VAULTMEM, Workspace
from vaultmem.backends.local import ask_watcher
from vaultmem.backends.socket import exchange

START_SECONDS = 120


@dataclass(frozen=True)
class Watched:
    vault: Path
    pid: int
    environment: dict[str, str]

    def search(self, query: str, **options: Any) -> tuple[float, Any]:
        """The seconds of one call, and its hits."""
        with patch.dict(os.environ, self.environment, clear=True):
            started = time.perf_counter()
            result = ask_watcher(self.vault, "search", {"query": query, **options})
            seconds = time.perf_counter() - started
        if not result or result.mode != "hybrid":
            raise BenchError(f"the watcher gave no hybrid answer: {result and result.warnings}")
        return seconds, result.hits

    def resident_mb(self) -> float:
        return int(timed(["ps", "-o", "rss=", "-p", str(self.pid)]).stdout) * 1024 / 1e6

    def peak_mb(self) -> float:
        """Only Linux tells the peak of a running process. Elsewhere it is the size now."""
        status = Path(f"/proc/{self.pid}/status")
        if not status.exists():
            return self.resident_mb()
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def watching(workspace: Workspace, vault: Path, cache: Path, *, is_hybrid: bool = True) -> Iterator[Watched]:
    """The vault must be indexed. It yields once the watcher has answered a search."""
    environment = workspace.environment(cache)
    command: list[str | Path] = [VAULTMEM, "--vault", vault, "watch", "--log"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not exchange(vault, "state"):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchError("the watcher did not start")
                time.sleep(0.1)
            watched = Watched(vault, process.pid, environment)
            if is_hybrid:
                watched.search("backups")
            yield watched
        finally:
            process.terminate()
