"""A watcher as a process: signals and its log."""

import ctypes
import logging
import os
import signal
from logging.handlers import RotatingFileHandler
from pathlib import Path

from vaultmem import Vault
from vaultmem.backends.watcher_control import WatcherState, log_file
from vaultmem.base.errors import VaultError
from vaultmem.watcher.watcher import Watcher

LOG_BYTES = 1_000_000

_M_ARENA_MAX = -8  # From malloc.h.


class BoundedLog(RotatingFileHandler):
    """A log file of limited size. It is opened for each line, since the cache may be deleted at any time."""

    def __init__(self, file: Path) -> None:
        super().__init__(file, maxBytes=LOG_BYTES // 2, backupCount=1, encoding="utf-8", errors="replace", delay=True)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            Path(self.baseFilename).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            super().emit(record)
            if self.stream:
                self.stream.close()
                self.stream = None
        except OSError:
            self.handleError(record)


def share_one_heap() -> None:
    """glibc keeps freed memory for each thread, and tantivy often starts new ones. So a long run would keep growing."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def start_logging(file: Path | None) -> None:
    handler = BoundedLog(file) if file else logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger("vaultmem")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # The MCP SDK gives the root logger a handler too.


def named_log(name: str) -> logging.Logger:
    """The log of one vault among several. Each of its lines starts with the name."""

    def prefix(record: logging.LogRecord) -> bool:
        record.msg, record.args = f"{name}: {record.getMessage()}", ()
        return True

    log = logging.getLogger("vaultmem.vaults").getChild(name)
    log.filters = [prefix]  # A vault may be served a second time.
    return log


def run_watcher(vault: Vault, *, sync: bool, idle_exit: float, distill: float, to_file: bool) -> WatcherState:
    """Watch a vault until a signal comes."""
    share_one_heap()
    start_logging(log_file(vault.path) if to_file else None)
    watcher = Watcher(vault, sync=sync, idle_exit=idle_exit, distill=distill)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: watcher.stopping.set())
    try:
        with watcher.running():
            while not watcher.stopping.wait(1):  # A signal that reaches another thread does not end a wait.
                pass
    except VaultError as error:
        if to_file:
            logging.getLogger("vaultmem").error("%s", error)
        raise
    return WatcherState(False, os.getpid())
