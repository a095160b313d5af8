"""The steps of a conversation, in words that are the same for every client, and the turn that they add up to."""

from collections import Counter
from enum import Enum
from pathlib import PurePath
from typing import NamedTuple

from vaultmem.clients.withheld import private_parts, without_withheld
from vaultmem.memory.turns import ANSWER, APPROVED_PLAN, PLAN, REFUSAL, Turn

_MOST_STEPS = 200  # Of one turn. The last are kept.


class Prompt(NamedTuple):
    """What a person typed to begin a turn."""

    id: str
    time: str
    text: str
    offset: int
    """From where the turn can be read again."""
    folder: str = ""
    """If it is not where the session began."""
    branch: str = ""
    is_scripted: bool = False


class FolderChange(NamedTuple):
    """The turn's folder, where that is told only after its prompt."""

    folder: str


class Rewind(NamedTuple):
    """The turns from an offset on are taken back. None stands for a place before the records that were read."""

    offset: int | None


class Addition(NamedTuple):
    """What a person typed while the agent worked."""

    text: str


class Answer(NamedTuple):
    """What a person chose or typed in a dialog."""

    question: str
    text: str


class Call(NamedTuple):
    tool: str
    file: str = ""
    changes: bool = False
    is_command: bool = False
    """It is run in a shell."""


class Refusal(NamedTuple):
    """A person did not allow a call that came before, and may have said why."""

    call: Call
    text: str = ""
    is_of_plan: bool = False


class Plan(NamedTuple):
    text: str
    is_approved: bool


class Reply(NamedTuple):
    text: str
    is_final: bool
    """False if more is known to follow."""
    calls: tuple[Call, ...] = ()
    """Those that stand in the same record."""


class Signal(Enum):
    ENDED = "the turn is over"
    STOPPED = "the user has cut the turn short"
    UNREAD = "something was said, in a format that is not known"


TurnStep = Addition | Answer | Call | Refusal | Plan | Reply | Signal
Step = Prompt | FolderChange | Rewind | TurnStep


class OpenTurn:
    """A turn whose steps are being read."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._is_private = False
        """After a message that is all private, what the assistant says would give it away."""
        self._has_finished_reply = False
        self._changes: Counter[str] = Counter()

    def add(self, step: TurnStep) -> None:
        turn = self.turn
        if isinstance(step, Signal):
            self._end(step)
            return
        turn.records += 1
        match step:
            case Addition():
                self._add_message(step.text)
            case Answer():
                self._add_message(step.text, f"{ANSWER} {without_withheld(step.question)} →")
            case Refusal():
                self._add_refusal(step)
            case Plan() if not self._is_private:
                self._add_plan(step)
            case Call() if not self._is_private:
                self._add_call(step)
            case Reply() if not self._is_private:
                self._add_reply(step)
        turn.is_finished = isinstance(step, Reply) and step.is_final
        turn.is_interrupted = False
        del turn.steps[:-_MOST_STEPS]

    def _end(self, signal: Signal) -> None:
        turn = self.turn
        is_cut_short = signal is Signal.STOPPED or turn.is_interrupted
        self._has_finished_reply |= turn.is_finished and not is_cut_short
        turn.is_interrupted = not self._has_finished_reply
        turn.is_finished = True
        self._keep_reply()

    def _add_reply(self, reply: Reply) -> None:
        if said := without_withheld(reply.text):
            self.turn.concluded = said
            self.turn.steps.append(said)
        for call in reply.calls:
            self._add_call(call)

    def _add_call(self, call: Call) -> None:
        file = self._count(call, 1)
        self.turn.steps.append(f"[{call.tool} {file}]" if file else f"[{call.tool}]")

    def _count(self, call: Call, times: int) -> str:
        """Note what a call did, or with -1 that it did not. Gives its file."""
        turn, file = self.turn, call.file
        if file and turn.folder and PurePath(file).is_relative_to(turn.folder):
            file = PurePath(file).relative_to(turn.folder).as_posix()
        if file:
            self._changes[file] += times * call.changes
            turn.files[file] = self._changes[file] > 0
        turn.commands += times * call.is_command
        return file

    def _add_refusal(self, refusal: Refusal) -> None:
        self.turn.has_refusal = True
        if refusal.is_of_plan:
            self.turn.open_plan = ""
        if not self._is_private:
            self._count(refusal.call, -1)
        self._add_message(refusal.text, f"{REFUSAL} {refusal.call.tool})")

    def _add_plan(self, plan: Plan) -> None:
        turn = self.turn
        text = f"{APPROVED_PLAN if plan.is_approved else PLAN} {without_withheld(plan.text)}".strip()
        turn.steps.append(text)
        turn.open_plan = "" if plan.is_approved else text
        if plan.is_approved:
            turn.approved_plans.append(text)

    def _add_message(self, text: str, label: str = "") -> None:
        """A message with a label is a response to the assistant, and may repeat its words."""
        turn, typed = self.turn, without_withheld(text)
        turn.private += private_parts(text)
        if turn.is_finished and not label:
            self._end(Signal.ENDED)
        self._is_private |= not typed and bool(text or not label)
        message = "" if label and self._is_private else f"{label} {typed}".strip()
        if message:
            turn.typed_meanwhile.append(message)
            turn.steps.append(f"[The user adds: {message}]")

    def _keep_reply(self) -> None:
        turn = self.turn
        if turn.concluded and turn.replies[-1:] != [turn.concluded]:
            turn.replies.append(turn.concluded)
