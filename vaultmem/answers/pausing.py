"""One customer's conversation while staff have it: their answers arrive, or the bot gives up waiting for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile

from vaultmem.answers.instructions import Instructions
from vaultmem.answers.languages import language_of, says
from vaultmem.answers.questions import is_small_talk, spelt_out
from vaultmem.base.errors import VaultError
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.names import file_name
from vaultmem.entries.entry import new_id
from vaultmem.entries.handoff import STAFF, USER, HandoffNote, handoff_notes, role_of
from vaultmem.entries.store import ServedEntries
from vaultmem.handoffs.delivery import deliver, deliver_owed
from vaultmem.handoffs.inbox import SHOWN_MESSAGES, Said, said_in
from vaultmem.handoffs.webhooks import outboxes
from vaultmem.handoffs.writer import HandoffWriter
from vaultmem.memory.handoff_summaries import Summary, conversation_key, summaries
from vaultmem.memory.people.messages import latest_messages
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class Conversation:
    messages: tuple[Said, ...]
    """The last 200, oldest first."""
    paused: bool
    """It is with staff."""
    waiting: bool
    """It has an open hand-off, so staff may yet write."""
    warnings: tuple[str, ...] = ()


def conversation_of(workspace: Workspace, of_caller: Workspace, site: str, person: str, id: str) -> Conversation:
    """`workspace` is confined to the site, and `of_caller` reaches the person."""
    own, warnings = catch_up(workspace, site, person, id)
    messages = latest_messages(ServedEntries.of_person(of_caller, person), SHOWN_MESSAGES, id, file_name(site))
    return Conversation(tuple(map(said_in, messages)), any(each.is_paused for each in own), bool(own), tuple(warnings))


def catch_up(
    workspace: Workspace,
    site: str,
    person: str,
    conversation: str,
    is_whole: Callable[[str], bool] = lambda answer: False,
    notice_id: str = "",
) -> tuple[list[Summary], list[str]]:
    """Deliver what staff have typed, and end a pause that has lasted too long. Gives what is pending, and warnings.

    With `notice_id`, the bot's notice of that gets this id, and the caller sends it on.
    """
    folder = workspace.layout.handoff_folder(site)
    key = conversation_key(workspace, folder, person, conversation)
    found = summaries(workspace, folder)
    own = {path: each for path, each in found.items() if key in each.conversations}
    warnings = deliver_owed(workspace, folder, found, key, is_whole)
    has_changed = any(each.may_owe for each in own.values())
    for known in _paused(workspace, own):
        instructions = _instructions(workspace, known)
        warnings += instructions.warnings
        if _is_overdue(workspace, known, instructions):
            warnings += _give_up(workspace, known, instructions, notice_id)
            has_changed = True
    now = summaries(workspace, folder) if has_changed else own  # Chat boxes poll, so most calls list the folder once.
    return [each for each in now.values() if (each.subject or each.may_owe) and key in each.conversations], warnings


def end_overdue_pauses(workspace: Workspace) -> list[str]:
    """For the sites that have a webhook. At the others, the notice could not reach a customer who is not asking."""
    warnings = []
    for outbox in outboxes(workspace):
        for known in _paused(workspace, summaries(workspace, workspace.layout.handoff_folder(outbox.folder.name))):
            if _is_overdue(workspace, known, instructions := _instructions(workspace, known)):
                try:
                    warnings += _give_up(workspace, known, instructions, "")
                except VaultError as error:  # One broken note must hold up no other.
                    warnings.append(f"the bot could not go on in {known.note.path}: {error}")
    return warnings


def _paused(workspace: Workspace, found: Mapping[str, Summary]) -> list[HandoffNote]:
    """After a merge of two people a conversation may have two hand-overs. As when writing, the first by name counts."""
    first = {found[path].subject: path for path in sorted(found, reverse=True) if not is_conflict_copy(path)}
    paths = (path for path in first.values() if found[path].is_paused)
    return [known for path in paths for known in handoff_notes(workspace.tree, path)]


def _instructions(workspace: Workspace, known: HandoffNote) -> Instructions:
    return Instructions(workspace.tree, f"{workspace.layout.folders.sites}/{known.site_folder}")


def _is_overdue(workspace: Workspace, known: HandoffNote, instructions: Instructions) -> bool:
    """Thanks await no answer, nor does "ok" unless staff have asked something. A typed answer is about to come."""
    unanswered = takewhile(lambda line: role_of(line) == USER, reversed(known.since_handed_over))
    of_staff = [line.text for line in known.since_handed_over if role_of(line) == STAFF]
    asking = [line for line in unanswered if not _is_closing(line.text, of_staff[-1:])]
    since = workspace.clock.read(asking[-1].time) if asking else None
    if not since or not instructions.wait or known.answer or not known.is_paused(workspace.policy):
        return False
    return workspace.clock.now() - since >= instructions.wait


def _is_closing(text: str, after: list[str]) -> bool:
    is_settled = any("?" not in each for each in after) and not says("greeting", text) and "?" not in text
    return is_small_talk(text) and (is_settled or says("thanks", text))


def _give_up(workspace: Workspace, known: HandoffNote, instructions: Instructions, notice_id: str) -> list[str]:
    written = (spelt_out(line.text) for line in reversed(known.transcript) if role_of(line) == USER)
    notice = instructions.phrase("nobody", language_of(*written, default=instructions.language))
    id = notice_id or new_id(known.transcript[-1].id, "nobody")
    writer = HandoffWriter(workspace, known.site)
    known = writer.give_up_waiting(known, id, notice, is_returned=bool(notice_id))
    return [*deliver(workspace, known), *writer.warnings]
