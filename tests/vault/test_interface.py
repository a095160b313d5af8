"""What a program sees of the library: its results and its errors."""

import dataclasses
import inspect
import typing

import pytest

import vaultmem
from vaultmem.base import errors
from vaultmem.vault.operations import OPERATIONS


def reachable_classes(kind, found):
    for inner in typing.get_args(kind):
        reachable_classes(inner, found)
    if dataclasses.is_dataclass(kind) and kind not in found:
        found.add(kind)
        for inner in typing.get_type_hints(kind).values():
            reachable_classes(inner, found)
    return found


def not_exported(classes):
    exported = [getattr(vaultmem, name) for name in vaultmem.__all__]
    return sorted(kind.__name__ for kind in classes if kind not in exported)


def test_every_error_is_exported():
    classes = [kind for kind in vars(errors).values() if inspect.isclass(kind) and issubclass(kind, Exception)]
    assert vaultmem.NoteChanged in classes
    assert not_exported(classes) == []


@pytest.mark.slow
def test_every_result_type_is_exported():
    results = set()
    for operation in OPERATIONS.values():
        reachable_classes(operation.result_type, results)
    assert {vaultmem.Citation, vaultmem.Fact} <= set(results)
    assert not_exported(results) == []
