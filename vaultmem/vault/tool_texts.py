"""What hooks ask for around an agent's tool calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vaultmem.vault.hook_texts import HookText, told_of

if TYPE_CHECKING:  # A hook imports this module for its result, and must stay quick.
    from vaultmem.repository.source import Source
    from vaultmem.search.searcher import Searcher
    from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class Trigger:
    path: str
    """The note's."""
    paths: tuple[str, ...]
    commands: tuple[str, ...]


@dataclass(frozen=True)
class TriggerList:
    triggers: tuple[Trigger, ...]
    folders: tuple[str, ...]
    """If one of these changes, the list may have changed."""


class ToolTexts:
    """The hook does the matching, so no command leaves its machine."""

    def __init__(
        self, workspace: Workspace, searcher: Callable[[], Searcher], source: Callable[[], Source | None]
    ) -> None:
        self._workspace = workspace
        self._searcher = searcher
        self._source = source

    def triggers(self, own_rules: str = "") -> TriggerList:
        """The patterns of all that holds for this project, but for the rule files that a client loads by itself."""
        from vaultmem.prompts.triggered import triggered_in

        notes, _, folders = triggered_in(self._workspace, self._source())
        triggers = (
            Trigger(note.path, tuple(paths), tuple(commands))
            for note, (paths, commands) in notes.items()
            if not (own_rules and note.path.startswith(own_rules))
        )
        return TriggerList(tuple(triggers), tuple(folders))

    def notes(self, reasons: Mapping[str, str]) -> HookText:
        """The notes whose triggers were met, if they still hold. `reasons` has the path of each, with why."""
        from vaultmem.prompts.triggered import notes_block, triggered_in

        triggered = triggered_in(self._workspace, self._source())
        notes = [note for path in reasons for note in triggered.notes if note.path == path]
        holding = {note.path: reasons[note.path] for note in notes}
        told = told_of(self._workspace, holding, used=holding)
        return HookText(notes_block(self._workspace, notes, triggered.of_repository), (), (), told=told)

    def error(self, output: str, without: Sequence[str] = ()) -> HookText:
        """A lesson or a thread that holds the same rare error as a failed command's output, with its cure."""
        from vaultmem.prompts.known_errors import known_error

        if not (known := known_error(self._workspace, self._searcher(), output, set(without))):
            return HookText("", (), ())
        why = f"the same error, id {known.thread}" if known.thread else "the same error"
        told = told_of(self._workspace, {known.path: why}, used=[known.path])
        return HookText(known.text, known.marks, (), told=told)
