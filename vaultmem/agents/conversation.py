"""What a conversation has been given, so that the prompt hook gives nothing twice."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from vaultmem.base.wording import ASKED

if TYPE_CHECKING:
    from vaultmem import Given, HookText
    from vaultmem.clients.events import Earlier

_COMPACTED = "compacted"
_PROMPT = "prompt"
"""A mark for each prompt, by which those since a compaction are counted."""
_SUFFIXES = (".given", ".standing", ".project", ".branch", ".told")
_KEEP_SECONDS = 30 * 86_400


class ConversationRecord:
    """Small files in the cache: marks of what was recalled and of what holds for the team, the project, the branch,
    and the paths that it was given.

    They hold no text, so forgetting need not reach them.
    """

    def __init__(self, folder: Path, client: str, session: str, agent: str = "") -> None:
        """A sub-agent has marks of its own."""
        name = sha256((session + agent).encode(errors="replace")).hexdigest()[:16]
        self._folder = folder
        self.marks_file = folder / f"{name}.given"
        self._standing_file = folder / f"{name}.standing"
        self._project_file = folder / f"{name}.project"
        self._branch_file = folder / f"{name}.branch"
        self._told_file = folder / f"{name}.told"
        self._session = session
        self._own_turns = f"{client}:{session}"

    def marks(self) -> list[str]:
        """What recall must leave out: all that was given, and the conversation's own turns until it is compacted."""
        marks = [mark for mark in self._read_marks() if mark != _PROMPT]
        return marks if _COMPACTED in marks else [*marks, self._own_turns]

    def note_branch(self, branch: str) -> None:
        """At the first prompt no transcript tells it yet, and some clients' never do."""
        with suppress(OSError):
            self._make_folder()
            self._branch_file.write_text(json.dumps(branch))

    def so_far(self, earlier: Earlier) -> Earlier:
        """With its branch, and without what a compaction has taken from the model but not from the transcript."""
        with suppress(OSError, ValueError):
            earlier = earlier._replace(branch=earlier.branch or json.loads(self._branch_file.read_bytes()))
        if _COMPACTED not in (marks := self._read_marks()):
            return earlier
        since = marks.count(_PROMPT)
        prompts, replies = (texts[max(len(texts) - since, 0) :] for texts in (earlier.prompts, earlier.replies))
        return earlier._replace(prompts=prompts, replies=replies)

    def standing(self) -> list[str]:
        """The marks of the lessons, decisions and hot topics that it knows. If its start got no context, none."""
        with suppress(OSError, ValueError):
            return list(json.loads(self._standing_file.read_bytes()))
        return []

    def remember(self, told: HookText, *, is_prompt: bool = False, is_resumed: bool = False) -> None:
        """A resume tells only what is new. So the old marks stay, and the next prompt tells what has ended."""
        standing = [*(self.standing() if is_resumed else []), *told.standing]
        self.mark([*told.given, *([_PROMPT] if is_prompt else [])])
        with suppress(OSError):
            self._make_folder()
            self._standing_file.write_text(json.dumps(standing))

    def mark(self, marks: Sequence[str]) -> None:
        if marks:
            self._write_marks(marks, mode="a")

    def note_told(self, hook: str, told: Sequence[Given]) -> None:
        """For `vaultmem told`."""
        now = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
        lines = "".join(json.dumps([now, self._session, hook, given.path, given.why]) + "\n" for given in told)
        with suppress(OSError):
            if lines:
                self._make_folder()
                with self._told_file.open("a") as file:
                    file.write(lines)

    def reset_after_compaction(self) -> None:
        """Let everything be recalled again. What the model was given, and what it said, has left its context."""
        self._write_marks([_COMPACTED, *(mark for mark in self._read_marks() if mark.startswith(ASKED))], mode="w")

    def project_in(self, folder: str, find: Callable[[], str | None], *, anew: bool) -> str | None:
        """The project of the conversation's folder, as `find` last gave it."""
        with suppress(OSError, ValueError, LookupError):
            if not anew:
                known: dict[str, str | None] = json.loads(self._project_file.read_bytes())
                return known[folder]
        project = find()
        with suppress(OSError):
            self._make_folder()
            self._project_file.write_text(json.dumps({folder: project}))
        return project

    def _read_marks(self) -> list[str]:
        return self.marks_file.read_text().split() if os.path.exists(self.marks_file) else []

    def _write_marks(self, marks: Sequence[str], mode: str) -> None:
        """On a full disk something may be given twice, which is better than nothing."""
        with suppress(OSError):
            self._make_folder()
            with self.marks_file.open(mode) as file:
                file.write("".join(f"{mark}\n" for mark in marks))

    def _make_folder(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def remove_old_records(folder: Path) -> None:
    """Delete the files that no conversation has written to for a month."""
    for file in (file for file in folder.glob("*.*") if file.suffix in _SUFFIXES):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEEP_SECONDS:
                file.unlink()
