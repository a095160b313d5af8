"""What the facade's methods stand on: who is calling, and the parts as that caller may use them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self

from vaultmem.base.limits import FOR_COMMAND, EmbedBudget
from vaultmem.base.names import checked_id, checked_name, operator_name
from vaultmem.base.neighbours import Neighbours
from vaultmem.base.scopes import TEAM, Scopes, person_scope
from vaultmem.vault.runtime import IndexUpkeep, Runtime

if TYPE_CHECKING:
    from vaultmem.base.settings.schema import MachineSettings, VaultSettings
    from vaultmem.notes.reader import Reader
    from vaultmem.search.scorer import RelevanceScorer
    from vaultmem.search.searcher import Searcher
    from vaultmem.writing.workspace import Workspace


class VaultCore:
    """The base of `Vault`."""

    _push: Callable[..., tuple[bool, tuple[str, ...]]]
    """How a write is synced. `Vault` has it."""

    def __init__(
        self,
        runtime: Runtime,
        operator: str | None,
        project: str | None,
        scopes: Scopes,
        embed_budget: EmbedBudget = FOR_COMMAND,
    ) -> None:
        self._runtime = runtime
        self._embed_budget = embed_budget
        self._operator = operator
        self.project = checked_name(project, "project") if project else None
        self._scopes = scopes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._runtime.close()

    @property
    def path(self) -> Path:
        return self._runtime.root

    @property
    def scopes(self) -> Scopes:
        return self._resolved(self._scopes)

    def _resolved(self, scopes: Scopes) -> Scopes:
        if not scopes.persons:
            return scopes
        tree = self._runtime.config().tree
        return scopes.with_folders(lambda person: (*tree.possible_folders_of(person), tree.person_folder(person)))

    @property
    def operator(self) -> str:
        return operator_name(self._operator, self.machine_settings.operator)

    @property
    def settings(self) -> VaultSettings:
        return self._runtime.config().vault

    @property
    def machine_settings(self) -> MachineSettings:
        return self._runtime.config().machine

    @property
    def upkeep(self) -> IndexUpkeep:
        return IndexUpkeep(self._runtime)

    def check_initialised(self) -> None:
        """Raises Refused for a plain folder of notes."""
        self._workspace().check_initialised()

    def _workspace(self, scope: str | None = None) -> Workspace:
        """Confined to the vault's scopes, or to one of them."""
        scopes = self.scopes.only(scope) if scope else self.scopes
        return self._runtime.workspace(self._operator, self.project, scopes, self._push)

    def _scope_of(self, person: str | None) -> str:
        if person is None:
            return TEAM
        self.check_initialised()
        return person_scope(self._runtime.config().tree.person_folder(checked_id(person, "person")))

    def _searcher(self, scopes: Scopes) -> Searcher:
        from vaultmem.search.searcher import Searcher

        return Searcher(*self._runtime.index_and_embeddings(), scopes, self._embed_budget, self._runtime.progress)

    def _scorer(self, workspace: Workspace, today: date | None = None) -> RelevanceScorer:
        from vaultmem.search.scorer import RelevanceScorer

        return RelevanceScorer(self._searcher(workspace.tree.scopes), today)

    def _reader(self) -> Reader:
        from vaultmem.notes.reader import Reader

        tree = self._runtime.config().tree.within(self.scopes)
        if not self.scopes.names:
            return Reader(tree)
        from vaultmem.writing.secrets import masked_note

        return Reader(tree, lambda note: masked_note(note, tree.layout))  # For a tool or a token.

    def _find_close(self, name: str, texts: Sequence[str], asked: Sequence[int], least: float) -> Neighbours:
        if len(texts) < 2 or not asked:
            return Neighbours([], [])  # Without loading search.
        from vaultmem.search.close_texts import CloseTexts

        _, embeddings = self._runtime.index_and_embeddings()
        return CloseTexts(embeddings, self._embed_budget.passages, self._runtime.progress).find(
            name, texts, asked, least
        )
