"""Who started this process, and ending a child together with all that it has started."""

import os
import signal
import subprocess
from contextlib import suppress

AGENTS_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT")
"""Coding clients set these for the commands that their agent runs."""


def is_run_by_an_agent() -> bool:
    """It keeps an agent from making a person's choices by accident. It is no defence against one that means to."""
    return any(map(os.environ.get, AGENTS_VARIABLES))


def end_process_group(process: "subprocess.Popen[bytes]") -> None:
    """End a process that was started with `start_new_session`, and its children."""
    for ending in (signal.SIGTERM, signal.SIGKILL):  # The first lets git remove its locks.
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(2)
