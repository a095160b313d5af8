import errno
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.watching import eventually
from vaultmem.base import files, processes
from vaultmem.base.errors import Busy
from vaultmem.base.files import replace_file
from vaultmem.base.processes import locked


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    with locked(tmp_path), pytest.raises(Busy), locked(tmp_path, timeout=0):
        pass
    with locked(tmp_path, timeout=0):
        pass


def test_threads_get_a_lock_in_the_order_in_which_they_asked(tmp_path):
    order = []

    def take(number):
        with locked(tmp_path):
            order.append(number)

    with ThreadPoolExecutor(8) as pool:
        with locked(tmp_path):
            for number in range(8):
                pool.submit(take, number)
                eventually(lambda number=number: number + 2 in map(len, list(processes._queues.values())))
        take("holder again")
    assert order == [*range(8), "holder again"]


def test_a_wait_for_another_process_that_is_given_up_leaves_the_lock_free(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_MAX_POLLING_SECONDS", 0)
    other = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX)
    with pytest.raises(Busy), locked(tmp_path, timeout=0.05):
        pass
    os.close(other)
    with locked(tmp_path, timeout=30):
        pass


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    file = tmp_path / "folder/file"
    replace_file(file, b"old", mode=0o600)
    replace_file(file, b"new")
    assert file.read_bytes() == b"new"
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_failed_replacement_leaves_no_temporary_file(tmp_path):
    file = tmp_path / "folder/file"
    replace_file(file, b"old")
    with pytest.raises(IsADirectoryError):
        replace_file(file.parent, b"x")
    assert sorted(tmp_path.rglob("*")) == [file.parent, file]


@pytest.fixture
def calls_on_macos(monkeypatch):
    """The calls that flush, on a stand-in for macOS."""
    calls = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "F_FULLFSYNC", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: calls.append(command))
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    return calls


def test_on_macos_the_file_and_its_folder_get_a_full_flush(tmp_path, calls_on_macos):
    replace_file(tmp_path / "file", b"new")
    assert calls_on_macos == ["F_FULLFSYNC"] * 2


def test_a_disk_without_a_full_flush_gets_a_plain_one(tmp_path, calls_on_macos, monkeypatch):
    def unsupported(descriptor, command):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(fcntl, "fcntl", unsupported)
    replace_file(tmp_path / "file", b"new")
    assert calls_on_macos == ["fsync"] * 2
