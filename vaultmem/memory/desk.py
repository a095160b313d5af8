"""What every kind of memory works with: who is writing, on which project, where, and when."""

from dataclasses import dataclass

from vaultmem.base.clock import Clock
from vaultmem.base.errors import Refused
from vaultmem.base.layout import Layout
from vaultmem.base.names import project_key
from vaultmem.base.settings import VaultSettings
from vaultmem.notes.tree import Tree
from vaultmem.notes.writing.change import Writer


@dataclass(frozen=True)
class Desk:
    tree: Tree
    settings: VaultSettings
    writer: Writer
    clock: Clock
    operator: str
    project: str | None
    excluded: tuple[str, ...]
    """Projects and folders of this machine from which nothing is brought in."""

    @property
    def layout(self) -> Layout:
        return self.tree.layout

    @property
    def own_folder(self) -> str:
        return self.layout.operator_folder(self.operator)

    def check_initialised(self) -> None:
        if not self.layout.initialised:
            raise Refused(
                f"{self.tree.root} is a plain folder of notes, with no place for this yet. Run `vaultmem init` on it."
            )

    def serves(self, *projects: str | None) -> bool:
        """With a project, what belongs to it or to none is served. One client's work stays out of another's."""
        named = [project_key(project) for project in projects if project]
        return not self.project or not named or project_key(self.project) in named
