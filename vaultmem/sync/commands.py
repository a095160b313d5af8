"""Running git so that it never prompts, never outlives its time, and never shows a password."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base.errors import StorageFailed
from vaultmem.sync.repository import GIT_MISSING, REPOSITORY_VARIABLES

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_SETTINGS = {
    "core.hooksPath": os.devnull,  # It may name a folder of the work tree, whose files arrive by pull.
    "core.fsmonitor": "false",
    "core.safecrlf": "false",
    "core.logAllRefUpdates": "true",
    "core.protectHFS": "true",
    "core.protectNTFS": "true",
}
_URL_SECRETS = re.compile(r"(?<=://)\S*@|(?<=\w)\?[^\s'\"]+")


class Done(NamedTuple):
    status: int
    output: bytes
    complaint: str


class Git:
    def __init__(self, top: Path) -> None:
        try:
            import git
        except ImportError:  # GitPython looks for the program while it is imported.
            raise StorageFailed(GIT_MISSING) from None
        self._git: Any = git.Git(top)
        self._not_found = git.GitCommandNotFound
        self._environment = _NO_PROMPTS | {"GIT_OPTIONAL_LOCKS": "0"}
        self.settings = dict(_SETTINGS)
        # GitPython can add variables but not remove them.
        unset = [word for name in REPOSITORY_VARIABLES if name in os.environ for word in ("-u", name)]
        self._program = ["env", *unset, "git"] if unset else ["git"]

    def __call__(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        """The output of a command that must succeed."""
        done = self.attempt(*arguments, stdin=stdin, index=index)
        if done.status:
            raise StorageFailed(f"git failed: {done.complaint} Your notes are safe. Mend that, then sync again.")
        return done.output

    def text(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(self(*arguments, stdin=stdin, index=index)).strip()

    def attempt(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, timeout: float | None = None
    ) -> Done:
        options = [word for name, value in self.settings.items() for word in ("-c", f"{name}={value}")]
        command = [*self._program, *options, *arguments]
        if index and self._program[0] == "env":
            command.insert(len(self._program) - 1, f"GIT_INDEX_FILE={index}")
        try:
            running = self._git.execute(
                command,
                as_process=True,
                istream=subprocess.PIPE,
                env=self._environment | ({"GIT_INDEX_FILE": str(index)} if index else {}),
                start_new_session=True,  # No terminal for ssh or a hook to ask on, and one group to end.
            )
        except self._not_found:
            raise StorageFailed(GIT_MISSING) from None
        try:
            output, errors = running.proc.communicate(stdin, timeout)
        except BaseException as error:
            _end(running.proc)
            if isinstance(error, subprocess.TimeoutExpired):
                return Done(-1, b"", f"no answer within {timeout} s (the setting sync.timeout).")
            raise
        return Done(running.proc.returncode, output, _readable(errors))

    def config(self) -> dict[str, str]:
        items = os.fsdecode(self("config", "--list", "-z")).split("\0")
        return {name: value for name, _, value in (item.partition("\n") for item in items)}


def _end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        return
    for ending in (signal.SIGTERM, signal.SIGKILL):  # The first lets git remove its locks.
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(2)


def _readable(errors: bytes) -> str:
    lines = [line for line in errors.decode(errors="replace").splitlines() if not line.startswith("hint:")]
    text = _URL_SECRETS.sub("", " ".join(" ".join(lines).split()))
    return "".join(filter(str.isprintable, text))[:1000].rstrip(".") + "."
