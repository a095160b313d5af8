"""What every operation works with: the vault's files and settings, as one operator sees them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Unpack

from vaultmem.base.clock import Clock
from vaultmem.base.errors import Refused
from vaultmem.base.layout import Layout
from vaultmem.base.names import project_key
from vaultmem.base.processes import locked
from vaultmem.base.progress import Progress
from vaultmem.base.scopes import EVERY_SCOPE
from vaultmem.base.settings.schema import MachineSettings, VaultSettings
from vaultmem.notes.policy import Policy
from vaultmem.notes.tree import Tree
from vaultmem.writing.change import Change, Push, Request, WriteOptions
from vaultmem.writing.guard import Guard


@dataclass(frozen=True)
class Workspace:
    """One operator's view of a vault: its files, settings and policy, and the way to write to it."""

    tree: Tree
    """Confined to the caller's scopes."""
    policy: Policy
    settings: VaultSettings
    machine: MachineSettings
    settings_warnings: tuple[str, ...]
    clock: Clock
    operator: str
    project: str | None
    progress: Progress
    push: Push
    find_project_keys: Callable[["Workspace", str], frozenset[str]]

    @property
    def layout(self) -> Layout:
        return self.tree.layout

    @property
    def own_folder(self) -> str:
        return self.layout.operator_folder(self.operator)

    @cached_property
    def project_keys(self) -> frozenset[str]:
        """The keys of all the project's names. Without a project there are none."""
        return self.find_project_keys(self, self.project) if self.project else frozenset()

    def with_all_handoffs(self) -> "Workspace":
        """The same, where the hand-offs of its sites are open even if the caller is limited to some people."""
        return replace(self, tree=self.tree.within(self.tree.scopes.with_all_handoffs))

    def with_every_scope(self) -> "Workspace":
        """The same, for work that must reach past the caller's scopes. Nothing that it reads may be told."""
        return replace(self, tree=self.tree.within(EVERY_SCOPE))

    def check_initialised(self) -> None:
        """Raise Refused if this is a plain folder of notes, not yet a vault."""
        if not self.layout.initialised:
            raise Refused(
                f"{self.tree.root} is a plain folder of notes, with no place for this yet.",
                "Run `vaultmem init` on it.",
            )

    def in_project(self, *projects: str | None) -> bool:
        """Whether what belongs to these projects may be served here. One client's work stays out of another's."""
        named = {project_key(name) for name in projects if name}
        return not self.project or not named or not named.isdisjoint(self.project_keys)

    @contextmanager
    def change(self, purpose: str = "", /, **options: Unpack[WriteOptions]) -> Iterator[Change]:
        """Make one write, under the vault's lock. One request id with two `purpose`s names two requests."""
        if unknown := options.keys() - WriteOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.settings.check_writable()
        request_id = options.get("request_id") or None
        if purpose and request_id:
            request_id = f"{purpose}: {request_id}"
        request = Request(self.tree.root, self.operator, request_id)
        with locked(self.tree.root):
            change = Change(self.tree, Guard(self.tree, self.operator), request, options, self.push)
            yield change
            change.finish()
