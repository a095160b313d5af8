"""The line that asks an agent to write down what it has just been taught.

Corrections cannot be told by their words. So it goes by what the transcript shows, and the agent judges the rest.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from vaultmem.base import kinds
from vaultmem.base.search_results import Recall
from vaultmem.base.wording import ASKED, one_line
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.turn import StoredTurn
from vaultmem.notes.note import stem_of
from vaultmem.notes.similarity import subject_words
from vaultmem.search.novelty import Conversation

_DECISION = "decision:"
_UNWANTED = "section:asks"  # By an agent that may not write.
_MOST_ASKS = 2
_OPENING_CHARS = 1000
_CORRECTIONS = {
    "refusal": "The user refused a call.",
    "interrupt": "The user interrupted you.",
    "rewind": "The user rewound the conversation.",
    "revert": "Work was reverted.",
}
_FOR_A_LESSON = (
    "If that shows a rule that will hold next time, save it with `lesson_add`, "
    "with the `commands` or `paths` that it is about."
)
_FOR_A_DECISION = "If {} no longer holds, record the new decision with `note_new` and `supersedes`."
_CHANGE_OF_COURSE = (
    r"(?i)\b(?:instead|no longer|from now on|after all|replac\w+|switch\w*|migrat\w+|revers\w+|revert\w*|abandon\w*"
    r"|(?:go|going|move|moving|change|bring\w*) (?:\w+ ){0,3}(?:back|away|off|to)|changed? (?:\w+ ){1,2}minds?"
    r"|stop using|drop\w*|en (?:vez|lugar) de|em vez de|reemplaz\w+|substitu\w+|volve\w+ a)\b"
)


class Ask(NamedTuple):
    line: str = ""
    marks: tuple[str, ...] = ()


def ask_after(prompt: str, earlier: Conversation, found: Recall, given: Sequence[str]) -> Ask:
    """`found` is what goes with this prompt, and `given` has the marks of all that went before."""
    quoted = [hit.path for hit in found.hits if hit.kind == kinds.DECISION.name]
    marks = tuple(_DECISION + quote(path, errors="replace") for path in quoted)
    correction = _CORRECTIONS.get(earlier.correction or _revert_in(earlier), "")
    decision = ""
    if correction or _changes_course(prompt):
        subject = " ".join([prompt[:_OPENING_CHARS], *(earlier.prompts[-2:] if correction else ())])
        decision = next(iter([*quoted, *_quoted_before(given, subject)]), "")
    mark = ASKED + (new_id(*earlier.prompts) if correction else new_id(decision))
    if not (correction or decision) or mark in given or _UNWANTED in given or _asks_in(given) >= _MOST_ASKS:
        return Ask("", marks)
    parts = (correction, correction and _FOR_A_LESSON, decision and _FOR_A_DECISION.format(decision))
    return Ask(one_line(" ".join(parts)), (*marks, mark))


def _revert_in(earlier: Conversation) -> str:
    asked, concluded = "".join(earlier.prompts[-1:]), "".join(earlier.replies[-1:])
    last_turn = StoredTurn(Entry("", f"**Asked:** {asked}\n**Concluded:** {concluded}"))
    return "revert" if asked and last_turn.is_revert else ""


def _changes_course(prompt: str) -> bool:
    return bool(re.search(_CHANGE_OF_COURSE, prompt[:_OPENING_CHARS])) and not prompt.rstrip().endswith("?")


def _quoted_before(given: Sequence[str], subject: str) -> list[str]:
    """The decisions whose titles share a word with the subject, the latest first."""
    paths = (unquote(mark.removeprefix(_DECISION)) for mark in reversed(given) if mark.startswith(_DECISION))
    return [path for path in paths if subject_words(stem_of(path)) & subject_words(subject)]


def _asks_in(given: Sequence[str]) -> int:
    return sum(mark.startswith(ASKED) for mark in given)
