"""What a watcher or a server has worked out from the notes, for as long as they stay the same."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from vaultmem.base.files import UNSETTLED
from vaultmem.writing.workspace import Workspace

Value = TypeVar("Value")
_MOST_KEPT = 32


class Kept(Generic[Value]):
    """One value for each vault and project."""

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[object, Value]] = {}

    def get(self, workspace: Workspace, state: object, make: Callable[[], Value], *more_of_key: Hashable) -> Value:
        """`state` changes whenever the value may."""
        key = (workspace.tree.root, workspace.tree.scopes, workspace.project, *more_of_key)
        state = (state, workspace.policy.signature, workspace.policy.today, workspace.project_keys)
        kept = self._values.get(key)
        if not kept or kept[0] != state:
            if len(self._values) >= _MOST_KEPT:
                self._values.clear()
            kept = self._values[key] = state, make()
        return kept[1]


def state_of(stamps: dict[str, str]) -> object:
    """A file that has only just changed may change again under the same stamp, so that equals no other state."""
    return object() if UNSETTLED in stamps.values() else stamps
