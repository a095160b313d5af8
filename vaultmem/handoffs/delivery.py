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
from vaultmem.entries.handoff import (
    ANSWERED_BY,
    ANSWERS,
    CONVERSATION_HINT,
    OUTGOING,
    STAFF,
    TYPING_SECONDS,
    HandoffNote,
    handoff_notes,
    message_id_of,
    role_of,
)
from vaultmem.entries.store import EntryStore
from vaultmem.handoffs.writer import TRANSCRIPT_MESSAGES, HandoffWriter
from vaultmem.memory.handoff_summaries import Summary, save_summaries
from vaultmem.memory.people.messages import Message, day_file, latest_messages, surely_of_site
from vaultmem.writing.secrets import without_secrets
from vaultmem.writing.workspace import Workspace

_ASKS_BACK = re.compile(r"[?？؟](?!\w)")
_FINISHED = re.compile(r"[.!?。！？؟]\W*\Z")
_FILE_CLOCK_LAG = timedelta(milliseconds=20)  # A file's time comes from a coarser clock than a message's.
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


def deliver(workspace: Workspace, known: HandoffNote, *, is_typed: bool = True, hold: bool = False) -> list[str]:
    """Deliver one hand-off's answers. With `hold`, or if its answer asks back, staff get the conversation.

    One that is not typed comes from the operation `answer`, which has seen to the webhook's event.
    """
    writer = HandoffWriter(workspace, known.site)
    is_ended = not known.is_open(workspace.policy) and not known.outgoing and CONVERSATION_HINT not in known.note.text
    if known.answer and known.transcript and not is_ended:
        known = writer.send_typed(known.note.path)
    is_private = not known.is_published and not known.note.value(ANSWERED_BY) and not known.transcript
    for (person, conversation), ask in known.conversations.items() if known.is_for_all_askers else ():
        messages = _store(workspace, writer, known, ask, is_typed=is_typed)
        if messages and messages[-1].field_text(ANSWERS) == ask.time and (hold or is_private):
            last, now = messages[-1], workspace.clock.now()
            asks_back = bool(_ASKS_BACK.search(last.text)) and now - (workspace.clock.read(last.time) or now) < _FRESH
            if hold or asks_back or writer.open_hand_over(person, conversation)[1]:
                writer.hand_over(person, conversation, surely_of_site(workspace, messages))
    return [*writer.warnings, *writer.notify()]


def _has_rested(workspace: Workspace, path: str) -> bool:
    return not 0 <= time.time() - _changed(workspace, path) < TYPING_SECONDS


def _changed(workspace: Workspace, path: str) -> float:
    with suppress(OSError):
        return (workspace.tree.root / path).lstat().st_mtime
    return time.time()


def _store(
    workspace: Workspace, writer: HandoffWriter, known: HandoffNote, ask: Entry, *, is_typed: bool
) -> list[Message]:
    """Add what one conversation lacks, unless that or all of it was forgotten. Gives its last messages."""
    workspace, site = workspace.with_every_scope(), known.site_folder  # Staff need no scope for the person.
    conversation = ask.field_text("conversation")
    with workspace.change() as change:
        store = EntryStore.of_person(workspace, ask.field_text("person") or "")
        messages = latest_messages(store, None, conversation, site)
        answer = _owed_answer(workspace, store, known, ask, messages, is_typed=is_typed)
        held = {each.id for each in messages} | store.tombstones.ids
        new = [line for line in (*known.outgoing, answer) if line and line.id not in held] if messages else []
        is_follow_up = any(each.field_text(ANSWERS) == ask.time for each in messages)
        if answer in new and is_typed and (is_follow_up or known.note.value("status")):
            writer.announce(known)  # The webhook looks out only for the first answer to an open question.
        for line in new:
            moment = workspace.clock.read(line.time) or workspace.clock.now()
            fields: dict[str, Any] = {"role": role_of(line), "conversation": conversation, "site": site, OUTGOING: True}
            fields[ANSWERS] = line.field_text(ANSWERS)
            entry = store.new_entry(change, line.text, id=line.id, time=moment, is_masked=True, **fields)
            store.append_in_parts(change, day_file(store, workspace.operator, moment), [entry])
        return (
            latest_messages(store, TRANSCRIPT_MESSAGES, conversation, site) if new else messages[-TRANSCRIPT_MESSAGES:]
        )


def _owed_answer(
    workspace: Workspace, store: EntryStore, known: HandoffNote, ask: Entry, messages: list[Message], *, is_typed: bool
) -> Entry | None:
    """What stands under `## Answer`, as a message, unless that is the last answer that this ask got."""
    text = without_secrets(known.answer)
    earlier = [each.text for each in messages if each.field_text(ANSWERS) == ask.time]
    if not text or earlier[-1:] == [text]:
        return None
    at = next((at for at, each in enumerate(messages) if each.id == message_id_of(ask.id)), 0)
    if any(each.role == STAFF and each.text == text and not each.fields.get(OUTGOING) for each in messages[at:]):
        return None  # `message add` has put it there, or release 0.1.0.
    if is_typed and messages and not messages[at].field_text("site") and store.tombstones:
        return None  # That release gave answers random ids, so a tombstone may be this one's.
    clock = workspace.clock
    saved = datetime.fromtimestamp(_changed(workspace, known.note.path), UTC) + _FILE_CLOCK_LAG
    moment = min(max(clock.local(saved), clock.read(ask.time) or saved), clock.now()) if is_typed else clock.now()
    id = new_id(ask.time or "", ask.field_text("conversation") or "", str(len(earlier)), text)
    return Entry(id, text, stamp(moment), workspace.operator, fields={"role": STAFF, ANSWERS: ask.time})
