"""What a program sees of the library: its names, and its answer to arguments of the wrong type."""

import ast
import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import pytest

import vaultmem
from vaultmem.base import errors
from vaultmem.vault import facade
from vaultmem.vault.operations import OPERATIONS

FOR_OUR_DOORS = {"backlog"}


def type_checking_imports(module):
    """The names that a module imports for the type checker only, with what they stand for."""
    names = {}
    for block in ast.parse(Path(module.__file__).read_text()).body:
        if isinstance(block, ast.If) and ast.unparse(block.test) == "TYPE_CHECKING":
            for line in block.body:
                names |= {alias.name: getattr(importlib.import_module(line.module), alias.name) for alias in line.names}
    return names


def returned_types(kind):
    """What the fields, public methods and properties of a class give."""
    if kind is facade.Vault:
        yield kind.__base__
    if dataclasses.is_dataclass(kind):
        yield from typing.get_type_hints(kind).values()
    for name, member in vars(kind).items():
        function = member.fget if isinstance(member, property) else member
        is_public = not name.startswith("_") and not (kind is facade.Vault and name in FOR_OUR_DOORS)
        if is_public and inspect.isfunction(function):
            lazy = type_checking_imports(inspect.getmodule(kind))
            yield typing.get_type_hints(function, localns=lazy)["return"]


def reachable_classes(kind, found):
    for inner in typing.get_args(kind):
        reachable_classes(inner, found)
    if inspect.isclass(kind) and kind.__module__.startswith("vaultmem.") and kind not in found:
        found.add(kind)
        for returned in returned_types(kind):
            reachable_classes(returned, found)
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
    classes = reachable_classes(vaultmem.Vault, set())
    for operation in OPERATIONS:  # A person's facts and messages hang on plain attributes.
        reachable_classes(operation.result_type, classes)
    results = [kind for kind in classes if dataclasses.is_dataclass(kind) or issubclass(kind, tuple)]
    assert {vaultmem.Citation, vaultmem.Fact} <= set(results)
    assert not_exported(results) == []


def test_a_type_checker_sees_the_exported_names():
    exported = {name: getattr(vaultmem, name) for name in vaultmem.__all__ if name != "__version__"}
    assert type_checking_imports(vaultmem) == exported


def takes_text(parameter):
    kind = typing.get_args(parameter.annotation)[0]
    return kind is str or str in typing.get_args(kind)
