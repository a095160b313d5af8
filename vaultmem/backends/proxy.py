"""A stand-in for a vault, which turns each method call into a call by name. With it, mypy checks a door's calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from vaultmem.vault.operations import OPERATIONS, OWNERS, Arguments, Operation

if TYPE_CHECKING:
    from vaultmem import Vault

Call = Callable[[str, Arguments], Any]

_BY_PATH = {operation.path: operation for operation in OPERATIONS.values()}


def vault_behind(call: Call, project: str | None = None) -> Vault:
    """`vault.person("ana").facts.list()` on it is `call("fact_list", {"person": "ana"})`."""
    return cast("Vault", Proxy(call, "", {"project": project} if project else {}))


class Proxy:
    """The vault, or the part of it that a path leads to."""

    def __init__(self, call: Call, prefix: str, arguments: Arguments) -> None:
        """`prefix` is the path so far, such as `person.facts.`. `arguments` are those that were given on the way."""
        self._call = call
        self._prefix = prefix
        self._arguments = arguments

    def __dir__(self) -> list[str]:
        below = (path.removeprefix(self._prefix) for path in _BY_PATH if path.startswith(self._prefix))
        return sorted({*super().__dir__(), *(path.partition(".")[0] for path in below)})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        path = self._prefix + name
        if operation := _BY_PATH.get(path):
            return self._method(operation)
        if name not in dir(self):
            raise AttributeError(f"a vault has no {path!r}")
        if name in OWNERS:
            return self._owner(name)
        return Proxy(self._call, f"{path}.", self._arguments)

    def _method(self, operation: Operation) -> Callable[..., Any]:
        def method(*positional: Any, **keywords: Any) -> Any:
            named = operation.signature.bind_partial(*positional).arguments if positional else {}
            return self._call(operation.name, dict(**self._arguments, **named, **keywords))

        return method

    def _owner(self, name: str) -> Callable[..., Proxy]:
        """Such as `person`, which takes an id."""

        def owner(*positional: Any, **keywords: Any) -> Proxy:
            named = {name: positional[0] if positional else keywords[name]}
            return Proxy(self._call, f"{self._prefix}{name}.", self._arguments | named)

        return owner
