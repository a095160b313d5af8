"""What the team knows of a command's error: a lesson, a standard or a thread that holds that very error, and its cure.

Likeness is not enough, since all failures of one project look alike. The error's own words must be there, in order.
"""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.wording import as_reference
from vaultmem.entries.entry import new_id
from vaultmem.entries.retractions import retractions
from vaultmem.entries.thread_text import PastWork, gist, id_mark
from vaultmem.entries.threads import Ending
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label
from vaultmem.index.passage import Passage
from vaultmem.index.terms import phrase_terms
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import subject_words
from vaultmem.prompts.triggered import block_of, notes_block
from vaultmem.search.searcher import Searcher
from vaultmem.search.threads import Threads
from vaultmem.writing.secrets import as_served
from vaultmem.writing.workspace import Workspace

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_COMPLAINT = re.compile(
    r"(?i)error\b|exception\b|\bERR!|\b(?:fatal|panic|fail(?:ed|ure)|can ?not|can't|could ?n[o']t|unable|not|no|denied"
    r"|refused|rejected|invalid|undefined|unknown|unexpected|unsupported|missing|timed? ?out|exceeded|already|killed)\b"
)
_SOURCE_CODE = re.compile(r"[{(;,]\Z|\A(?:return|raise|throw|if|assert|func|def)\b|:=|%[svwdq]\b")
_PLACE = re.compile(r"^(?:\[[^\]]*\] *)*(?:\S+:\d+(?::\d+)?: )?")  # A task's label or a time, then a file and its line.
_CODE = re.compile(r"\b(?:(?:ERR|ERROR|E)_[A-Z_]{6,}|[A-Z]{1,4}-?\d{4,5})\b")
_WORD = re.compile(r"[^\W\d][\w./-]*\w|[^\W\d]")
_RULES = (kinds.LESSON, kinds.STANDARD)
_FILLER = subject_words("error fatal failed failure panic exit code status")
_SHORT_OUTPUT_LINES = 3  # All of so few lines tell of the error.
_MOST_LINES, _LINE_CHARS = 12, 300
_CANDIDATES = 12  # Passages, for each line.
# In words that say something:
_TELLING_RUN = 5  # So many in a row are the same error.
_LEAST_RUN, _LEAST_WORDS = 2, 3  # Fewer will do if nearly all the line's other words stand near.
_NEARLY_ALL = 0.8
_NEAR_WORDS = 25
_MOST_HOLDERS = 3  # An error that more sessions or notes hold is routine.
_ASKED_CHARS, _REPLY_CHARS = 250, 600


class KnownError(NamedTuple):
    text: str
    path: str
    marks: tuple[str, ...]
    thread: str = ""


def known_error(workspace: Workspace, searcher: Searcher, output: str, without: Collection[str]) -> KnownError | None:
    """One item at most: a lesson or a standard, or else the newest thread. None if that one was given before."""
    ours, retracted = searcher.everything.servable(workspace.project_keys), retractions(workspace.tree)
    rules, turns = ours.having(*map(kind_label, _RULES)), ours.having(kind_label(kinds.SESSION))
    lines = _error_lines(output)

    def cures(generation: Generation) -> Iterator[KnownError]:
        for line in lines:
            paths = [passage.path for passage in _holders(generation, rules, line)]
            yield from _notes(workspace, paths) if len(set(paths)) <= _MOST_HOLDERS else ()
        threads = Threads(generation, searcher.everything, turns, retracted)
        for line in lines:
            holding = (threads.holding(passage.entry or "") for passage in _holders(generation, turns, line))
            works = [work for work in holding if work and work.thread.first.session not in without]
            if len({work.thread.first.session for work in works}) <= _MOST_HOLDERS:
                newest_first = sorted(works, key=lambda work: -work.thread.last.time)
                yield from (_thread(work) for work in newest_first if _has_cured(work, line))

    known = searcher.use(lambda generation: next(cures(generation), None)) if lines else None
    return known if known and known.marks[0] not in without else None


def _error_lines(output: str) -> list[str]:
    """Those that say what went wrong: the first few and the last few."""
    lines = [line.strip()[:_LINE_CHARS] for line in _COLOUR.sub("", output).splitlines() if line.strip()]
    is_short = len(lines) <= _SHORT_OUTPUT_LINES
    said = [_PLACE.sub("", line) for line in lines if is_short or _COMPLAINT.search(line) or _CODE.search(line)]
    telling = (line for line in said if len(_telling(line)) >= _LEAST_WORDS or _CODE.search(line))
    distinct = [line for line in dict.fromkeys(telling) if not _SOURCE_CODE.search(line)]  # A tool quotes that.
    return list(dict.fromkeys([*distinct[: _MOST_LINES // 2], *distinct[-_MOST_LINES // 2 :]]))


def _holders(generation: Generation, among: Selection, line: str) -> list[Passage]:
    weights = generation.passages.rarity_of_held(set(phrase_terms(line)), among)
    best = generation.passages.best({term: {term: 1.0} for term in weights}, weights, among, _CANDIDATES)
    passages = generation.catalog.passages(best)
    return [passages[id] for id in best if _holds(passages[id].text, line)]


def _holds(text: str, line: str) -> bool:
    """Numbers differ from one run to the next, so only an error's code counts."""
    if any(code in _CODE.findall(line) for code in _CODE.findall(text)):
        return True
    wanted, words = (_WORD.findall(each.lower()) for each in (line, text))
    run = SequenceMatcher(None, wanted, words, autojunk=False).find_longest_match()
    in_a_row = _telling(" ".join(wanted[run.a : run.a + run.size]))
    near = _telling(" ".join(words[max(run.b - _NEAR_WORDS, 0) : run.b + run.size + _NEAR_WORDS]))
    has_the_rest = len(near & _telling(line)) >= _NEARLY_ALL * len(_telling(line))
    return len(in_a_row) >= _TELLING_RUN or (len(in_a_row) >= _LEAST_RUN and has_the_rest)


def _telling(text: str) -> frozenset[str]:
    """A name or a path is one word, or any two lines about one branch or folder would be alike."""
    return frozenset(word for word in _WORD.findall(text.lower()) if subject_words(word) - _FILLER)


def _has_cured(work: PastWork, line: str) -> bool:
    """The user reported the error, or the agent named it as it mended it. And that work still holds."""
    turn = work.match
    if not turn or work.sequel or work.ending != Ending.DONE:
        return False
    is_specific = len(_telling(line)) > _LEAST_WORDS or _CODE.search(line)  # "Connection timed out" has many causes.
    has_mended_it = turn.is_done and bool(turn.changed or turn.entry.fields.get("commands"))
    return bool(is_specific) and (_holds(turn.asked, line) or (has_mended_it and _holds(turn.concluded, line)))


def _notes(workspace: Workspace, paths: list[str]) -> Iterator[KnownError]:
    for note in Reader(workspace.tree).each(paths):
        text = notes_block(workspace, [as_served(note, workspace.layout)])
        yield KnownError(text, note.path, (new_id("error", note.path),))


def _thread(work: PastWork) -> KnownError:
    thread, turn = work.thread, work.match or work.thread.first
    exchange = f'Asked "{gist(turn.asked, _ASKED_CHARS)}" Reply: {gist(turn.concluded, _REPLY_CHARS)}'
    later = "" if turn is thread.last_word else work.outcome_after(turn)
    text = block_of([as_reference(f"{work.head} {exchange}\n{later}")])
    return KnownError(text, thread.first.entry.path, (new_id("error", thread.mark), id_mark(thread.id)), thread.id)
