"""Triggers in a working folder: those that a tool call meets, and those whose files are gone."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.git import Git
from vaultmem.base.repository import Repository
from vaultmem.base.wording import listed
from vaultmem.clients.events import Act
from vaultmem.notes.triggers import Checkout, fragments_of, matching_path

if TYPE_CHECKING:
    from vaultmem import Given, Trigger

COMMAND, EDIT, READ = "command", "edit", "read"


class Call:
    """One tool call, with all that a shell would do for it."""

    def __init__(self, act: Act, folder: str) -> None:
        from vaultmem.clients.shell import Script  # The other hooks need no parser.

        folder = os.path.join(folder, act.folder)
        self._folder = folder
        self._script = Script(act.command, folder)
        self._files = {EDIT: [*act.changed, *self._script.changed], READ: [*act.read, *self._script.read]}

    @property
    def only_talks(self) -> bool:
        """Then an error in its output is one that it was asked to show."""
        return all(run.only_talks for run in self._script.runs)

    def met(self, triggers: Sequence["Trigger"], how: str) -> Iterator[tuple[str, str]]:
        """The path of each note that a `command`, an `edit` or a `read` of this call meets, with the pattern."""
        files = [] if how == COMMAND else [self._from_top(file) for file in self._files[how] if file]
        for trigger in triggers:
            patterns = filter(self._script.matches, trigger.commands) if how == COMMAND else _naming(trigger, files)
            if pattern := next(patterns, None):
                yield trigger.path, pattern

    def _from_top(self, file: str) -> str:
        """One outside the repository keeps its whole path."""
        whole = Path(os.path.normpath(os.path.join(self._folder, file.replace("\0", ""))))
        real = Path(os.path.realpath(whole.parent), whole.name)
        top = next((top for top in self._worktrees if real.is_relative_to(top)), None)
        return real.relative_to(top).as_posix() if top else str(whole)

    @cached_property
    def _worktrees(self) -> list[Path]:
        """The innermost first, since one may lie in another."""
        repository = Repository(self._folder)
        lines = Git(repository.top).answer("worktree", "list", "--porcelain") if repository.is_git else []
        others = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
        return sorted({repository.top, *others}, reverse=True)


def _naming(trigger: "Trigger", files: Sequence[str]) -> Iterator[str]:
    for file in files:
        may_match = any(all(part in file for part in fragments_of(pattern, "/")) for pattern in trigger.paths)
        if may_match and (pattern := matching_path(trigger.paths, file)):
            yield pattern


def fragments_to_meet(triggers: Sequence["Trigger"], how: str) -> list[list[str]]:
    """For each pattern of commands, or else of files, the texts that a call must hold to match it."""
    from vaultmem.clients.shell import without_options

    if how == COMMAND:
        patterns = (re.sub("[\"']", " ", pattern) for each in triggers for pattern in each.commands)
        return [fragments_of(without_options(pattern), " ") for pattern in patterns]
    return [fragments_of(pattern, "/") for each in triggers for pattern in each.paths if not pattern.startswith("!")]


def remark_on_lost_files(told: Sequence["Given"], folder: str) -> str:
    checkout = Checkout(Repository(folder).top)
    lost = [given.path for given in told if checkout.lacks(given.paths)]
    return f"May be out of date, since its `paths` match no file here: {listed(lost, 3)}." if lost else ""
