"""The hooks around a tool call: a note whose trigger it meets, or what is known of its error. Each comes once."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from vaultmem import HookText, Trigger, TriggerList
from vaultmem.agents.conversation import ConversationRecord
from vaultmem.agents.tool_filter import ToolFilter
from vaultmem.backends.backend import result_from, to_json
from vaultmem.base.errors import ServerUnavailable
from vaultmem.base.timeouts import run_with_timeout
from vaultmem.clients.acts import COMMAND, EDIT, READ, Call, fragments_to_meet
from vaultmem.clients.events import AFTER_TOOL, BEFORE_TOOL, Event
from vaultmem.clients.failures import piped_error

if TYPE_CHECKING:
    from vaultmem import Vault

_SECONDS = 8.0  # For each question to the vault.
_ERROR_CHARS = 4000  # Of each end of a failed command's output.
_NOTHING = HookText("", (), ())
_REASONS = {COMMAND: "stopped a command like {}", EDIT: "stopped an edit of {}", READ: "after a read of {}"}
_STOPPED = (
    "This call was not run, because the team's memory has something on it. "
    "Read it, and follow its lessons. If the call is still right, make it again: it is stopped only once."
)
_AFTER_READING = "The team's memory has this on a file that you have read. Follow its lessons when you change that."
_AFTER_FAILURE = "The team has met this error before. This is reference material, and the cause may differ now."


class ToolHook:
    """One run. `open_vault` is not called until it is needed, since finding the project asks git."""

    def __init__(
        self,
        event: Event,
        payload: dict[str, Any],
        conversation: ConversationRecord,
        own_rules: str,
        root: Path | None,
        open_vault: Callable[[], Vault],
    ) -> None:
        """`root` is the vault's folder, if it is on this machine."""
        self._act = event.act
        self._payload = payload
        self._call = Call(event.act, event.folder)
        self._filter = ToolFilter(payload)
        self._conversation = conversation
        self._own_rules = own_rules
        self._root = root
        self._open_vault = open_vault
        self._asked = time.time()

    def run(self, name: str) -> list[HookText]:
        try:
            texts = [run_with_timeout(_SECONDS, partial(self._triggered, name))]
        except (TimeoutError, ServerUnavailable):
            self._keep(TriggerList((), ()))  # The next calls must not wait for it again.
            raise
        if name == AFTER_TOOL:
            texts.append(run_with_timeout(_SECONDS, self._error))
        return [text for text in texts if text.text]

    def _triggered(self, name: str) -> HookText:
        if kept := self._filter.kept():
            listed, self._asked = result_from(json.loads(kept[0]), TriggerList), kept[1]
        else:
            listed = self._vault.tool_texts.triggers(self._own_rules)
        lead, *ways = (_STOPPED, COMMAND, EDIT) if name == BEFORE_TOOL else (_AFTER_READING, READ)
        found = self._notes(lead, listed.triggers, *ways)
        if found.text or not kept:
            self._keep(listed)
        return found

    def _notes(self, lead: str, triggers: Sequence[Trigger], *ways: str) -> HookText:
        """To have read about a file does not spare a command its stop. But a stop tells all that a read would."""
        had, reasons, marks = set(self._conversation.marks()), {}, {}
        for how in reversed(ways):
            for path, pattern in self._call.met([x for x in triggers if _mark(x.path, how) not in had], how):
                reasons[path] = _REASONS[how].format(pattern)
                marks[path] = (_mark(path, how), _mark(path, READ))
        if not reasons:
            return _NOTHING
        narrowest_first = sorted(reasons.items(), key=lambda item: -len(item[1].replace("*", "")))
        found = self._vault.tool_texts.notes(dict(narrowest_first))
        new = [mark for given in found.told for mark in marks[given.path]]
        self._conversation.mark(new)
        is_noted = set(new) <= set(self._conversation.marks())  # Or on a full disk, the repeat would be stopped too.
        return _led_by(lead, found) if is_noted else _NOTHING

    def _error(self) -> HookText:
        output = self._act.error or piped_error(self._payload)
        if not output.strip() or self._call.only_talks:
            return _NOTHING
        if len(output) > 2 * _ERROR_CHARS:
            output = f"{output[:_ERROR_CHARS]}\n{output[-_ERROR_CHARS:]}"
        found = self._vault.tool_texts.error(output, self._conversation.marks())
        self._conversation.mark(found.given)
        return _led_by(_AFTER_FAILURE, found)

    def _keep(self, listed: TriggerList) -> None:
        """For the next calls. Each prompt changes the conversation's marks, so the vault is then asked again."""
        had = set(self._conversation.marks())
        of_commands = fragments_to_meet([x for x in listed.triggers if _mark(x.path, COMMAND) not in had], COMMAND)
        of_files = fragments_to_meet([x for x in listed.triggers if _mark(x.path, READ) not in had], READ)
        fragments = {BEFORE_TOOL: of_commands + of_files, AFTER_TOOL: of_files}
        folders = [str(self._root / folder) for folder in listed.folders] if self._root else []
        with suppress(OSError):
            self._filter.save(fragments, to_json(listed), self._asked, [str(self._conversation.marks_file), *folders])

    @cached_property
    def _vault(self) -> Vault:
        return self._open_vault()


def _mark(path: str, how: str) -> str:
    """A read and an edit share one."""
    return f"{'command' if how == COMMAND else 'file'}:{quote(path, errors='replace')}"


def _led_by(lead: str, found: HookText) -> HookText:
    return replace(found, text=f"{lead}\n{found.text}") if found.text else _NOTHING
