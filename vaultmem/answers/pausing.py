"""One customer's conversation while staff have it: their answers arrive, or the bot gives up waiting for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile

from vaultmem.answers.instructions import Instructions
from vaultmem.answers.languages import language_of, says
from vaultmem.answers.questions import is_small_talk, spelt_out
from vaultmem.base.layout import is_conflict_copy
from vaultmem.base.names import file_name
from vaultmem.entries.entry import new_id
from vaultmem.entries.handoff import USER, HandoffNote, handoff_notes, role_of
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
    """Deliver what staff have typed, and end a pause that has lasted too long. Gives the open hand-offs, and warnings.

    With `notice_id`, the bot's notice of that gets this id, and the caller sends it on.
    """
    folder = _folder(workspace, site)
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
    return [each for each in now.values() if each.subject and key in each.conversations], warnings


def end_overdue_pauses(workspace: Workspace) -> list[str]:
    """For the sites that have a webhook. At the others, the notice could not reach a customer who is not asking."""
    warnings = []
    for outbox in outboxes(workspace):
        for known in _paused(workspace, summaries(workspace, _folder(workspace, outbox.folder.name))):
            if _is_overdue(workspace, known, instructions := _instructions(workspace, known)):
                warnings += _give_up(workspace, known, instructions, "")
    return warnings


def _paused(workspace: Workspace, found: Mapping[str, Summary]) -> list[HandoffNote]:
    paths = (path for path, each in found.items() if each.is_paused and not is_conflict_copy(path))
    return [known for path in paths for known in handoff_notes(workspace.tree, path)]


def _instructions(workspace: Workspace, known: HandoffNote) -> Instructions:
    return Instructions(workspace.tree, f"{workspace.layout.folders.sites}/{known.site_folder}")


def _is_overdue(workspace: Workspace, known: HandoffNote, instructions: Instructions) -> bool:
    """Thanks await no answer. Nor is it overdue while an answer is being typed."""
    unanswered = takewhile(lambda line: role_of(line) == USER, reversed(known.since_handed_over))
    asking = [line for line in unanswered if not (is_small_talk(line.text) and says("thanks", line.text))]
    since = workspace.clock.read(asking[-1].time) if asking else None
    if not since or not instructions.wait or known.answer or not known.is_paused(workspace.policy):
        return False
    return workspace.clock.now() - since >= instructions.wait


def _give_up(workspace: Workspace, known: HandoffNote, instructions: Instructions, notice_id: str) -> list[str]:
    written = (spelt_out(line.text) for line in reversed(known.transcript) if role_of(line) == USER)
    notice = instructions.phrase("nobody", language_of(*written, default=instructions.language))
    id = notice_id or new_id(known.transcript[-1].id, "nobody")
    writer = HandoffWriter(workspace, known.site)
    known = writer.give_up_waiting(known, id, notice, is_returned=bool(notice_id))
    return [*deliver(workspace, known), *writer.warnings]


def _folder(workspace: Workspace, site: str) -> str:
    return f"{workspace.layout.folders.handoffs}/{file_name(site)}"
