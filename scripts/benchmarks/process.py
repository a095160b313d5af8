"""Run a whole process, and measure it from outside."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
OUTPUT_SHOWN_ON_FAILURE = 2000


class BenchError(Exception):
    """A section could not be measured."""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


def timed(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: bytes = b"",
    *,
    may_fail: bool = False,
) -> Run:
    """Run a command to its end. Raises BenchError, with the last of its output, unless it exits 0.

    The peak is the resident size of its largest process. On Linux that is never below the caller's own peak,
    so measure memory before loading anything heavy.
    """
    # Files, because a full pipe would block the child while we wait for it.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        started = time.perf_counter()
        with subprocess.Popen(command, stdin=given, stdout=out, stderr=err, env=env, cwd=cwd) as child:
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
            child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
    if child.returncode and not (may_fail and child.returncode == 1):
        ending = (stdout + stderr)[-OUTPUT_SHOWN_ON_FAILURE:]
        raise BenchError(f"`{shlex.join(map(str, command))}` exited with {child.returncode}:\n{ending}")
    return Run(seconds, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e6, stdout, stderr)
