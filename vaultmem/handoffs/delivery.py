"""Bringing staff's answers into the conversations that `reply` keeps, whether a command gave them or an editor.

The note is written first. A message's id follows from the note, so a second try, on any clone, stores nothing twice.
"""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from vaultmem.base.clock import stamp
from vaultmem.base.errors import VaultError
from vaultmem.base.layout import is_conflict_copy
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.handoff import ANSWERED_BY, OUTGOING, STAFF, TYPING_SECONDS, HandoffNote, handoff_notes, role_of
from vaultmem.entries.store import EntryStore
from vaultmem.handoffs.writer import TRANSCRIPT_MESSAGES, HandoffWriter
from vaultmem.memory.handoff_summaries import Summary, save_summaries
from vaultmem.memory.people.messages import Message, day_file, latest_messages
from vaultmem.writing.secrets import without_secrets
from vaultmem.writing.workspace import Workspace

_ASKS_BACK = re.compile(r"[?？؟](?!\w)")
_FINISHED = re.compile(r"[.!?。！？؟]\W*\Z")
_FRESH = timedelta(days=1)  # An older answer that asks back no longer takes its conversation from the bot.


def deliver_owed(
    workspace: Workspace,
    folder: str,
    found: Mapping[str, Summary],
    key: str = "",
    is_whole: Callable[[str], bool] = lambda answer: False,
) -> list[str]:
    """Deliver what one site's hand-offs owe, or only those of the conversation with this key. Gives the warnings.

    An answer must have rested, unless `is_whole` says that nobody is still typing it.
    """
    owing = [path for path, each in found.items() if each.may_owe and key in each.conversations]
    checked: dict[str, Summary] = {}
    warnings: list[str] = []
    for known in (known for path in owing for known in handoff_notes(workspace.tree, path)):
        path = known.note.path
        is_ready = not known.answer or is_whole(known.answer) or _has_rested(workspace, path)
        try:
            if is_ready and not is_conflict_copy(path):
                warnings += deliver(workspace, known)
                checked[path] = found[path]._replace(may_owe=False)
        except VaultError as error:  # One broken note must hold up no other.
            warnings.append(f"the answer in {path} has not reached its conversation: {error}")
    if checked:
        save_summaries(workspace, folder, {**found, **checked})
    return warnings


def ends_a_sentence(answer: str) -> bool:
    return bool(_FINISHED.search(answer))


def deliver(workspace: Workspace, known: HandoffNote, *, hold: bool = False) -> list[str]:
    """Deliver one hand-off's answers. With `hold`, or if its answer asks back, staff get the conversation."""
    writer = HandoffWriter(workspace, known.site)
    if known.answer and known.transcript and known.is_open(workspace.policy):
        known = writer.send_typed(known.note.path)
    for (person, conversation), ask in known.conversations.items():
        if not known.is_for_all_askers:
            break
        answers = [_answer_to(ask, known, workspace)] if known.answer else []
        messages = _store(workspace, known, person, conversation, [*known.outgoing, *answers])
        last = messages[-1] if messages else None
        if last and answers and last.id == answers[0].id:
            is_private = not known.is_published and not known.note.value(ANSWERED_BY) and not known.transcript
            is_fresh = (workspace.clock.read(last.time) or workspace.clock.now()) > workspace.clock.now() - _FRESH
            takes = hold or (is_private and is_fresh and bool(_ASKS_BACK.search(last.text)))
            if takes or writer.open_hand_over(person, conversation)[1]:
                writer.hand_over(person, conversation, messages)
    return writer.warnings


def _has_rested(workspace: Workspace, path: str) -> bool:
    return not 0 <= time.time() - _changed(workspace, path) < TYPING_SECONDS


def _changed(workspace: Workspace, path: str) -> float:
    with suppress(OSError):
        return (workspace.tree.root / path).lstat().st_mtime
    return time.time()


def _answer_to(ask: Entry, known: HandoffNote, workspace: Workspace) -> Entry:
    """As a message, which is dated when the note was saved. That may be long ago, but not before the question."""
    clock = workspace.clock
    saved = datetime.fromtimestamp(_changed(workspace, known.note.path), UTC) + timedelta(milliseconds=20)
    moment = min(max(clock.local(saved), clock.read(ask.time) or saved), clock.now())
    text = without_secrets(known.answer)
    return Entry(new_id(ask.id, known.answer), text, stamp(moment), workspace.operator, fields={"role": STAFF})


def _store(
    workspace: Workspace, known: HandoffNote, person: str, conversation: str, lines: list[Entry]
) -> list[Message]:
    """Add those that the conversation lacks, unless they or all of it were forgotten. Gives its last messages."""
    workspace, site = workspace.with_every_scope(), known.site_folder  # Staff need no scope for the person.
    with workspace.change() as change:
        store = EntryStore.of_person(workspace, person)
        messages = latest_messages(store, None, conversation, site)
        held = {each.id for each in messages} | store.tombstones.ids
        # An answer may be there under another id: `message add` can have put it there, or release 0.1.0.
        asked = next((at for at, each in enumerate(messages) if known.asks[0].id.startswith(each.id)), 0)
        said = {each.text for each in messages[asked:] if each.role == STAFF and not each.fields.get(OUTGOING)}
        new = [line for line in lines if line.id not in held and (line in known.outgoing or line.text not in said)]
        for line in new if messages else ():
            moment = workspace.clock.read(line.time) or workspace.clock.now()
            fields: dict[str, Any] = {"role": role_of(line), "conversation": conversation, "site": site, OUTGOING: True}
            entry = store.new_entry(change, line.text, id=line.id, time=moment, is_masked=True, **fields)
            store.append_in_parts(change, day_file(store, workspace.operator, moment), [entry])
        if new:
            messages = latest_messages(store, TRANSCRIPT_MESSAGES, conversation, site)
    return messages[-TRANSCRIPT_MESSAGES:]
