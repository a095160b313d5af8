"""Starting, finding and stopping a vault's one watcher. Its lock is the system's, so a kill leaves nothing stale."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, suppress
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from vaultmem.backends.socket import exchange, watcher_folder
from vaultmem.base.errors import Busy, Refused, StorageFailed
from vaultmem.base.places import cache_dir, vault_id
from vaultmem.base.processes import locked
from vaultmem.base.results import FAIL, OK, WARN, Check
from vaultmem.base.runtime_folder import RUNTIME_FOLDER, is_private
from vaultmem.base.version import __version__

PID = "pid"
_START_SECONDS = 30.0
_STOP_SECONDS = 300.0


@dataclass(frozen=True)
class WatcherState:
    """Whether a vault has a watcher, and how that is doing."""

    running: bool
    pid: int | None = None
    syncing: bool = False
    polling: bool = False
    problem: str | None = None
    version: str = __version__

    @property
    def is_outdated(self) -> bool:
        return _numbers(self.version) < _numbers(__version__)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def log_file(root: Path) -> Path:
    return cache_dir() / "logs" / f"{vault_id(root)}.log"


class WatcherLock:
    """The lock that makes a watcher the only one."""

    def __init__(self, root: Path) -> None:
        self.folder = watcher_folder(root)
        self._root = root
        self._held = ExitStack()
        self._is_held = False

    def ensure(self) -> None:
        """Take it, also again after something has cleaned the folder away. Raises Refused."""
        if self._is_held and _pid_in(self.folder) == os.getpid():
            return
        self._held.close()
        self._is_held = False
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not is_private(self.folder.parent):
            raise Refused(
                f"{self.folder.parent} is not yours alone, so no socket is opened there.", "Remove that folder."
            )
        self.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            self._held.enter_context(locked(self.folder, 0.3))
        except Busy:
            raise Refused(
                f"{self._root} has a watcher already (process {_pid_in(self.folder)}).",
                "`vaultmem watch --stop` ends it.",
            ) from None
        (self.folder / PID).write_text(str(os.getpid()))
        self._is_held = True

    def release(self) -> None:
        if self._is_held:
            with suppress(OSError):
                (self.folder / PID).unlink()
        self._held.close()


def _pid_in(folder: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int((folder / PID).read_text())
    return None


def _is_locked(root: Path, timeout: float = 0.05) -> bool:
    """Whether a watcher holds the lock. The short wait tells it from a process that is only looking, as we are."""
    try:
        if is_private(watcher_folder(root).parent):
            with locked(watcher_folder(root), timeout):
                pass
    except Busy:
        return True
    except FileNotFoundError:
        pass
    return False


def watcher_state(root: Path) -> WatcherState:
    if answer := exchange(root, "state", timeout=5):
        # A watcher of another version may send other fields.
        fields = {name: value for name, value in answer.items() if name in WatcherState.__annotations__}
        fields.setdefault("version", "0.1.0")  # That one did not tell its version.
        return WatcherState(**fields)
    if not _is_locked(root):
        return WatcherState(False)
    problem = "it does not answer. Run `vaultmem watch --stop`, then start it again."
    return WatcherState(True, _pid_in(watcher_folder(root)), problem=problem)


def watcher_check(root: Path) -> Check:
    """For `doctor` and `status`."""
    state = watcher_state(root)
    detail = f"running (process {state.pid})" if state.running else "not running"
    if state.syncing:
        detail += ", syncing"
    if state.is_outdated:
        cure = "Run `vaultmem watch --detach`, which replaces it. If it is `vaultmem serve`, start that again."
        return Check("watcher", FAIL, f"{detail}, but it is version {state.version}", cure)
    if state.problem:
        return Check("watcher", WARN, f"{detail}, but {state.problem}", f"See {log_file(root)}.")
    if state.polling:
        cure = "Raise fs.inotify.max_user_watches, and start it again."
        return Check("watcher", WARN, f"{detail}, but polling", cure)
    return Check("watcher", OK, detail)


def spawn_watcher(root: Path, operator: str | None, *options: str) -> "subprocess.Popen[bytes]":
    return spawn(root, operator, "watch", "--log", *options)


def spawn(root: Path, operator: str | None, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start a vaultmem command in the background.

    It has a session of its own and no pipe to us, so that it outlives its caller and never holds it up.
    """
    command = [sys.executable, "-P", "-m", "vaultmem", f"--vault={root}"]
    if operator:
        command.append(f"--operator={operator}")
    command += arguments
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


def detach_watcher(root: Path, operator: str | None, *options: str) -> WatcherState:
    """Start one in the background, and wait until it answers. Raises Refused if there is one."""
    lock = WatcherLock(root)
    lock.ensure()
    lock.release()
    return await_watcher(root, spawn_watcher(root, operator, *options))


def await_watcher(root: Path, process: "subprocess.Popen[bytes] | None" = None) -> WatcherState:
    """Wait until one that was just started answers."""
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        has_ended = process and process.poll() is not None
        if (state := watcher_state(root)).running and not state.problem:
            return state
        if has_ended:
            break
        time.sleep(0.05)
    if state.running:
        return state
    raise StorageFailed(
        "the watcher did not start.", f"See {log_file(root)}, or run `vaultmem watch` to watch it start."
    )


def replace_outdated(root: Path) -> bool:
    """Start the watcher again if it is of an earlier release, and say whether. A server is left to its owner.

    It is killed, since a watcher that is asked to stop syncs once more, by its old rules.
    """
    state = watcher_state(root)
    if not state.is_outdated or not state.pid:
        return False
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(state.pid)
        if "watch" in (words := process.cmdline()):
            folder = process.cwd()
            process.kill()
            _is_locked(root, _START_SECONDS)
            with chdir(folder):
                arguments = dropwhile(lambda word: not word.endswith("vaultmem"), words)
                spawn(root, None, *list(arguments)[1:], "--log")
            return True
    return False


def end_background_watchers() -> list[Path]:
    """Those that log in this cache, with no last sync. Gives their vaults. A server is left to its owner."""
    ended = []
    for log in sorted(log_file(Path()).parent.glob("*.log")):
        import psutil

        with suppress(psutil.Error):
            words = psutil.Process(pid).cmdline() if (pid := _pid_in(Path(RUNTIME_FOLDER, log.stem))) else []
            roots = (Path(word.removeprefix("--vault=")) for word in words if word.startswith("--vault="))
            ended += [root for root in roots if "watch" in words and stop_watcher(root, sync=False).pid]
    return ended


def stop_watcher(root: Path, *, sync: bool = True) -> WatcherState:
    """End the watcher, and wait for that. The state's `pid` is the stopped watcher's, if there was one."""
    if not _is_locked(root):
        return WatcherState(False)
    if not _pid_in(watcher_folder(root)):
        time.sleep(0.2)  # It may be just starting.
    if pid := _pid_in(watcher_folder(root)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL if not sync or watcher_state(root).is_outdated else signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
    if _is_locked(root, _STOP_SECONDS):
        raise Busy(f"the watcher (process {pid}) has not stopped.", "It is safe to kill it.")
    return WatcherState(False, pid)
