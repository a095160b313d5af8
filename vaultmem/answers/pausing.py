"""One customer's conversation while staff have it: their answers arrive, or the bot gives up waiting for them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from vaultmem.answers.instructions import Instructions
from vaultmem.answers.languages import language_of, says
from vaultmem.answers.questions import is_small_talk, spelt_out
from vaultmem.base.names import file_name
from vaultmem.entries.entry import new_id
from vaultmem.entries.handoff import USER, HandoffNote, handoff_notes, role_of
from vaultmem.entries.store import ServedEntries
from vaultmem.handoffs.delivery import deliver, deliver_waiting
from vaultmem.handoffs.inbox import SHOWN_MESSAGES, Said, said_in
from vaultmem.handoffs.webhooks import outboxes
from vaultmem.handoffs.writer import HandoffWriter
from vaultmem.memory.handoff_summaries import conversation_key, summaries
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
    warnings = catch_up(workspace, site, person, id)
    folder = _folder(workspace, site)
    key = conversation_key(workspace, folder, person, id)
    own = [each for each in summaries(workspace, folder).values() if each.subject and key in each.conversations]
    messages = latest_messages(ServedEntries.of_person(of_caller, person), SHOWN_MESSAGES, id, file_name(site))
    return Conversation(tuple(map(said_in, messages)), any(each.is_paused for each in own), bool(own), tuple(warnings))


def catch_up(
    workspace: Workspace,
    site: str,
    person: str,
    conversation: str,
    is_whole: Callable[[str], bool] = lambda answer: False,
    notice_id: str = "",
) -> list[str]:
    """Deliver what staff have typed, and end a pause that has lasted too long. Gives the warnings.

    With `notice_id`, the bot's notice of that gets this id, and the caller sends it on.
    """
    folder = _folder(workspace, site)
    warnings = deliver_waiting(workspace, folder, conversation_key(workspace, folder, person, conversation), is_whole)
    path, is_paused = HandoffWriter(workspace, site).open_hand_over(person, conversation)
    for known in handoff_notes(workspace.tree, path) if is_paused else ():
        warnings += _end_if_overdue(workspace, known, notice_id)
    return warnings


def end_overdue_pauses(workspace: Workspace) -> list[str]:
    """For the sites that have a webhook. At the others, the notice could not reach a customer who is not asking."""
    folders = (_folder(workspace, outbox.folder.name) for outbox in outboxes(workspace))
    paused = [path for folder in folders for path, each in summaries(workspace, folder).items() if each.is_paused]
    notes = (known for path in paused for known in handoff_notes(workspace.tree, path))
    return [warning for known in notes for warning in _end_if_overdue(workspace, known, "")]


def _end_if_overdue(workspace: Workspace, known: HandoffNote, notice_id: str) -> list[str]:
    instructions = Instructions(workspace.tree, f"{workspace.layout.folders.sites}/{known.site_folder}")
    unanswered = takewhile(lambda line: role_of(line) == USER, reversed(known.since_handed_over))
    asking = [line for line in unanswered if not (is_small_talk(line.text) and says("thanks", line.text))]
    since = workspace.clock.read(asking[-1].time) if asking else None
    is_overdue = since and instructions.wait and workspace.clock.now() - since >= instructions.wait
    if not is_overdue or known.answer or not known.is_paused(workspace.policy):  # An answer is being typed.
        return instructions.warnings
    written = (spelt_out(line.text) for line in reversed(known.transcript) if role_of(line) == USER)
    notice = instructions.phrase("nobody", language_of(*written))
    id = notice_id or new_id(known.transcript[-1].id, "nobody")
    writer = HandoffWriter(workspace, known.site)
    known = writer.give_up_waiting(known, id, notice, is_returned=bool(notice_id))
    return [*instructions.warnings, *deliver(workspace, known), *writer.warnings]


def _folder(workspace: Workspace, site: str) -> str:
    return f"{workspace.layout.folders.handoffs}/{file_name(site)}"
