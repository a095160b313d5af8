"""What runs at each of a coding client's events. No fault of a hook blocks or breaks the client.

The prompt hook runs before every prompt, so what only other events need is imported where it is used.
"""

from __future__ import annotations

import json
import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vaultmem.agents.conversation import ConversationRecord, remove_old_records
from vaultmem.backends.backend import Backend
from vaultmem.backends.proxy import vault_behind
from vaultmem.base.errors import InvalidInput, VaultError
from vaultmem.base.failures import HookRecord
from vaultmem.base.places import INSIDE_CHAT
from vaultmem.base.timeouts import run_with_timeout

if TYPE_CHECKING:
    from vaultmem import HookText, Vault
    from vaultmem.backends.queue import WriteQueue
    from vaultmem.clients.events import Event
    from vaultmem.clients.protocol import Client
    from vaultmem.clients.workplace import Workplaces

_SECONDS = {"prompt": 5.0, "session-start": 10.0, "subagent-start": 10.0}
_DEFAULT_SECONDS = 20.0
_STARTS = ("session-start", "subagent-start")
_CATCH_UP_SECONDS = 3.0
"""How long a session's start spends on the writes that earlier sessions left."""
_PROMPT_END_CHARS = 35_000
_REMARK_BYTES = 300
_LIMIT_BYTES = 10_000 - _REMARK_BYTES
"""The most that the vault may give. Claude Code takes 10,000 UTF-16 units and Codex 10,000 bytes. This suits both."""
_NOT_FOR_SUBAGENTS = ("notices", "hot", "last_work", "others", "tasks", "log", "guide")
"""The sections of the context that serve the agent who talks to the user. A sub-agent has one task, and needs none."""
_ABOUT_WRITING = ("section:guide", "section:asks")
_NO_PERSON_BLOCK = "Your long-term memory of this person cannot be reached right now. Do not guess what it holds."
"""It names no cause, since the person may be a stranger."""


class Hook:
    """One run of a hook."""

    def __init__(
        self, client: Client, name: str, backend: Backend, project: str | None, *, sync: bool, read_only: bool = False
    ) -> None:
        """`name` is the event's. `project` is the one that a person chose. Without `sync`, no watcher is started."""
        self._client = client
        self._name = name
        self._backend = backend
        self._chosen_project = project
        self._sync = sync
        self._read_only = read_only
        self._unwanted = _ABOUT_WRITING if read_only else ()
        self._record = HookRecord(backend.place)
        self._is_for_person = False
        self._payload: dict[str, Any] = {}

    def run(self, read_stdin: Callable[[], bytes]) -> str:
        """Handle the event, and return what to print. A failure is recorded for `doctor`, and never raised."""
        if os.environ.get(INSIDE_CHAT):
            return ""
        try:
            text = run_with_timeout(_SECONDS.get(self._name, _DEFAULT_SECONDS), lambda: self._handle(read_stdin()))
            if text is not None:
                self._record.worked(self._name)
        except BaseException as error:
            why = str(error) if isinstance(error, VaultError | OSError) else repr(error)
            self._record.failed(self._name, why)
            text = self._failure_text(why)
        return self._client.events.reply(self._name, text, self._payload) if text else ""

    def _handle(self, stdin: bytes) -> str | None:
        """The text for the model. None if another client has run this one's hook."""
        event = self._read_event(stdin)
        if not event:
            return None
        self._is_for_person = bool(event.person)
        if event.person:
            return self._for_person(event)
        match self._name:
            case "prompt":
                return self._prompt(event)
            case "session-start":
                return self._start(event)
            case "subagent-start":
                return self._start_subagent(event)
            case "before-tool" | "after-tool":
                return self._around_tool(event)
        if not self._read_only:
            self._capture(event)
        return ""

    def _read_event(self, stdin: bytes) -> Event | None:
        payload = None
        with suppress(ValueError):
            payload = json.loads(stdin)
        if not payload or not isinstance(payload, dict):
            cure = f"Run `vaultmem connect {self._client.name}` again."
            raise InvalidInput("the client's JSON object was not on stdin.", cure)
        self._payload = payload
        return self._client.events.read(payload)

    def _prompt(self, event: Event) -> str:
        """The time, any news, and what is relevant to the prompt."""
        context = f"{self._start(event)}\n\n" if event.follows_compaction else ""
        if "VAULTMEM_CAPTURE" in os.environ:
            self._keep_from_capture(event)
        self._ensure_watcher()
        conversation = self._conversation(event)
        vault = vault_behind(self._backend.call, self._project(event))
        found = vault.hook_prompt(
            prompt=_cut(event.prompt),
            limit=_LIMIT_BYTES,
            earlier=conversation.so_far(event.earlier())._asdict(),
            without=[*conversation.marks(), *self._unwanted],
            standing=conversation.standing(),
        )
        conversation.remember(found, is_prompt=True)
        return context + self._told(event, found, "prompt")

    def _keep_from_capture(self, event: Event) -> None:
        from vaultmem.clients.opt_out import is_opted_out, pass_over, prompt_id
        from vaultmem.clients.withheld import without_withheld

        if is_opted_out():
            pass_over(prompt_id(event.session, without_withheld(event.prompt)))

    def _start(self, event: Event) -> str:
        """The opening context. A conversation that is resumed still has the earlier one, and gets only what is new."""
        from vaultmem.agents.tool_filter import remove_old_filters
        from vaultmem.clients.memories import memory_sources

        repository = self._workplaces.at(event.folder).repository
        self._record.started(self._client.name, repository.main)
        self._ensure_watcher(sync_now=True)
        with suppress(VaultError, TimeoutError):  # The context tells of the hook that could not send them.
            run_with_timeout(_CATCH_UP_SECONDS, self._queue.deliver)
        remove_old_records(self._record.folder)
        remove_old_filters()
        conversation = self._conversation(event)
        conversation.note_branch(repository.branch)
        if event.follows_compaction:
            conversation.reset_after_compaction()

        project = self._project(event, anew=True)
        notice = self._capture_notice(event)
        context = vault_behind(self._backend.call, project).hook_start(
            without=[*(conversation.marks() if event.is_resumed else ()), *self._unwanted],
            limit=_LIMIT_BYTES - len(notice.encode(errors="replace")),
            failures={name: why for name, (_, why) in self._record.failures().items() if name not in _STARTS},
            memories=memory_sources(self._workplaces, project) if project else [],
        )
        conversation.remember(context, is_resumed=event.is_resumed)
        self._record.worked("subagent-start")  # It makes the same call, and may not run again for days.
        return self._told(event, context, "session-start") + notice

    def _start_subagent(self, event: Event) -> str:
        """The lessons, and the project's brief."""
        vault = vault_behind(self._backend.call, self._project(event))
        without = [f"section:{name}" for name in _NOT_FOR_SUBAGENTS]
        return self._told(event, vault.hook_start(without, _LIMIT_BYTES, failures={}, memories=[]), self._name)

    def _around_tool(self, event: Event) -> str:
        """Before a call, a text denies it."""
        from vaultmem.agents.tool_hook import ToolHook

        def open_vault() -> Vault:
            return vault_behind(self._backend.call, self._project(event))

        event = event._replace(folder=event.folder or os.getcwd())
        conversation, own_rules = self._conversation(event), self._client.own_rules
        hook = ToolHook(event, self._payload, conversation, own_rules, self._backend.folder, open_vault)
        return "\n".join(self._told(event, found, self._name) for found in hook.run(self._name))

    def _told(self, event: Event, found: HookText, hook: str) -> str:
        """Record what is given. Its text gains a remark on lessons whose files are gone."""
        self._conversation(event).note_told(hook, found.told)
        if not any(given.paths for given in found.told):
            return found.text
        from vaultmem.clients.acts import remark_on_lost_files

        remark = remark_on_lost_files(found.told, event.folder or os.getcwd())
        return f"{found.text}\n{remark.encode()[: _REMARK_BYTES - 1].decode(errors='ignore')}".rstrip("\n")

    def _capture(self, event: Event) -> None:
        """Queue a connected repository's new turns, and then send them. So a vault that is down loses nothing."""
        from vaultmem.agents.capturing import queue_turns
        from vaultmem.clients.opt_out import is_opted_out

        workplaces, folder = self._workplaces, self._folder(event)
        workplace = workplaces.at(folder)
        if not workplaces.captures(workplace) and not is_opted_out():  # It may be connected later.
            return
        try:
            queue_turns(self._client, event, folder, self._backend, workplaces, self._chosen_project)
            if self._name == "session-end" and not is_opted_out():
                project = self._chosen_project or workplaces.project(workplace)
                if not workplace.is_excluded(workplaces.excluded, project):
                    ending = {"client": self._client.name, "session": event.session, "project": project}
                    self._queue.add("hook_end", ending)
        finally:  # One unreadable turn must not hold back the others.
            self._queue.deliver()
        self._backend.start_summaries()
        if self._name == "session-end" and event.session and workplaces.learns(workplace, self._client.name):
            self._backend.start_learning(self._client.name, event.session)

    def _for_person(self, event: Event) -> str:
        """An assistant's hooks serve the memory of the person whom it talks to, and not the team's."""
        if self._name == "prompt":
            self._ensure_watcher()
            vault = vault_behind(self._backend.call, self._chosen_project)
            return vault.hook_prompt(_cut(event.prompt), _LIMIT_BYTES, person=event.person).text
        for name, arguments in () if self._read_only else event.writes:
            self._queue.add(name, arguments | {"person": event.person, "project": self._chosen_project})
        if self._name == "session-start":
            self._ensure_watcher(sync_now=True)
        self._queue.deliver()
        return ""

    def _failure_text(self, why: str) -> str:
        """Each prompt is told, since a server can go down in the middle of a session."""
        if self._is_for_person:
            return _NO_PERSON_BLOCK
        doctor = shlex.join(["vaultmem", "doctor", *self._backend.options])
        problem = (
            f"The team's memory (vaultmem) is not working: {why[:500].rstrip('.')}. Tell the user to run `{doctor}`."
        )
        if self._name == "prompt":
            return f"{time.strftime('It is %A %Y-%m-%d, %H:%M %Z.')}\n{problem}"
        return problem if self._name in _STARTS else ""

    def _capture_notice(self, event: Event) -> str:
        """For a new conversation in a repository that nobody has connected, or excluded."""
        workplace = self._workplaces.at(self._folder(event))
        is_settled = self._read_only or workplace.connections or self._workplaces.excludes(workplace)
        if event.is_resumed or event.follows_compaction or is_settled or workplace.repository.folder == Path.home():
            return ""
        command = shlex.join(["vaultmem", "connect", self._client.name, "--no-hooks", *self._backend.options])
        return (
            "\n\nThis repository is not being captured: the team sees none of its turns. "
            f"If the user wants that, they can run `{command}` here. Do not run it unasked."
        )

    def _project(self, event: Event, *, anew: bool = False) -> str | None:
        """Finding it asks git and the vault, so a conversation remembers it from its start."""
        folder = self._folder(event)

        def find() -> str | None:
            return self._workplaces.refresh(self._workplaces.at(folder))

        found = self._conversation(event).project_in(folder, find, anew=anew)
        return self._chosen_project or found

    def _folder(self, event: Event) -> str:
        """Where the session began, wherever the agent has gone since."""
        return self._client.events.project_folder(event.folder) or os.getcwd()

    def _conversation(self, event: Event) -> ConversationRecord:
        return ConversationRecord(self._record.folder, self._client.name, event.session, event.act.agent)

    def _ensure_watcher(self, *, sync_now: bool = False) -> None:
        if self._sync:
            self._backend.ensure_watcher(sync_now=sync_now)

    @cached_property
    def _workplaces(self) -> Workplaces:
        from vaultmem.clients.workplace import Workplaces

        return Workplaces(self._backend.address, vault_behind(self._backend.call).intake)

    @cached_property
    def _queue(self) -> WriteQueue:
        from vaultmem.backends.queue import WriteQueue

        return WriteQueue(self._backend)


def _cut(prompt: str) -> str:
    """Of a huge paste, its two ends. A server would refuse the whole."""
    if len(prompt) > 2 * _PROMPT_END_CHARS:
        from vaultmem.clients.withheld import without_withheld

        prompt = without_withheld(prompt)  # First, since the cut could take a `<private>` tag away.
    end = max(len(prompt) - _PROMPT_END_CHARS, _PROMPT_END_CHARS)
    return prompt[:_PROMPT_END_CHARS] + prompt[end:]
