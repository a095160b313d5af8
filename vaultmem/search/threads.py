"""Threads as the index holds them: by their session or a turn, and with what newer sessions say of them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from vaultmem.base import kinds
from vaultmem.base.names import fold
from vaultmem.base.search_results import Hit
from vaultmem.base.wording import one_line, shortened
from vaultmem.entries.retractions import retractions
from vaultmem.entries.thread_text import PastWork
from vaultmem.entries.threads import Sequel, Thread, threads_of
from vaultmem.entries.turn import StoredTurn
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label, project_label
from vaultmem.index.terms import WORD, terms
from vaultmem.index.turns import OPERATOR, operator_label, replaces_label, turn_from
from vaultmem.notes.tree import Tree
from vaultmem.search.searcher import Searcher
from vaultmem.writing.secrets import without_secrets

MOST_PASSAGES = 500
"""Of those that share a label, no more are looked at."""
_MOST_SESSIONS = 8
_RARE_SHARE = 0.05  # A word is rare if at most this share of the turns' passages hold it,
_RARE_PASSAGES = 6  # or at most this many.


class Threads:
    """The threads of one generation of the index. `among` has the caller's passages, and `turns` those to serve."""

    def __init__(self, generation: Generation, among: Selection, turns: Selection, retracted: Collection[str]) -> None:
        self.generation = generation
        self._among = among
        self.turns = turns
        self._retracted = retracted
        self._rare: dict[str, bool] = {}
        self._sequels: dict[str, Sequel | None] = {}

    @classmethod
    def of_all_projects(cls, generation: Generation, among: Selection, retracted: Collection[str]) -> "Threads":
        return cls(generation, among, among.servable().having(kind_label(kinds.SESSION)), retracted)

    def of_session(self, session: str) -> list[Thread]:
        stored = self.generation.catalog.turns_of(session)
        return _threads_in(tuple(turn for id, turn in stored if id not in self._retracted))

    def holding(self, entry_id: str) -> PastWork | None:
        """The thread of a turn, unless that turn is not served."""
        for thread in self.of_session(self.generation.catalog.session_of(entry_id)):
            if turn := next((turn for turn in thread.turns if turn.id == entry_id), None):
                return self.as_past_work(thread, turn)
        return None

    def as_past_work(self, thread: Thread, match: StoredTurn | None = None) -> PastWork:
        """A thread, or its part around the turn that matched, with what a newer session says of it."""
        thread = thread.around(match) if match else thread
        if thread.mark not in self._sequels:
            self._sequels[thread.mark] = self._sequel_of(thread)
        return PastWork(thread, self._sequels[thread.mark], match)

    def _sequel_of(self, thread: Thread) -> Sequel | None:
        passages, project = self.generation.passages, project_label(thread.last.entry.project)
        rare = [replaces_label(word) for word in sorted({*thread.commits, *filter(self._is_rare, thread.key_words)})]
        ids = passages.ids(self.turns.having(project).having(*rare), MOST_PASSAGES) if rare else []
        others = [other for session in self.newest_sessions(ids) for other in self.of_session(session)]
        return thread.sequel_among(others, self._is_rare)

    def of_teammates_in(self, prompt: str, operator: str) -> list[Thread]:
        """The last threads of the other operators whom a prompt names, newest first. `ana` also names `Ana Ruiz`."""
        passages, words = self.generation.passages, set(WORD.findall(fold(prompt)))
        others = set(passages.labels_after(OPERATOR, self._among)) - {operator_label(operator).removeprefix(OPERATOR)}
        if not (named := [OPERATOR + name for name in others if words.intersection(WORD.findall(name)[:1])]):
            return []
        ids = passages.ids(self.turns.having(*named), passages.size)
        sessions = self.newest_sessions(ids)
        threads = [thread for session in sessions for thread in self.of_session(session) if not thread.is_trivial]
        return sorted(threads, key=lambda thread: (thread.is_scripted, -thread.last.time))

    def newest_sessions(self, first_passages: Iterable[int]) -> list[str]:
        """A few of those that these turns belong to."""
        return self.generation.catalog.newest_sessions(first_passages, _MOST_SESSIONS)

    def _is_rare(self, word: str) -> bool:
        passages = self.generation.passages
        most = max(_RARE_PASSAGES, _RARE_SHARE * passages.count(self.turns))
        if word not in self._rare:
            self._rare[word] = passages.is_rare(terms(word), self.turns, most)
        return self._rare[word]


def with_endings(searcher: Searcher, tree: Tree, hits: Sequence[Hit]) -> tuple[Hit, ...]:
    """The hits of a search, each turn with what became of it. What was retracted says so."""
    if not any(hit.id for hit in hits):
        return tuple(hits)
    retracted = retractions(tree)

    def completed(threads: Threads, hit: Hit) -> Hit:
        if why := retracted.get(hit.id or ""):
            note = one_line(f"retracted by {why.operator}{': ' if why.text else ''}{shortened(why.text, 200)}")
            return replace(hit, heading=f"{hit.heading} ({without_secrets(note)})".strip())
        work = threads.holding(hit.id) if hit.id and hit.kind == kinds.SESSION.name else None
        return replace(hit, thread=work.summary) if work else hit

    def all_completed(generation: Generation) -> tuple[Hit, ...]:
        threads = Threads.of_all_projects(generation, searcher.everything, retracted)
        return tuple(completed(threads, hit) for hit in hits)

    return searcher.use(all_completed)


@lru_cache(maxsize=256)
def _threads_in(stored: tuple[str, ...]) -> list[Thread]:
    """The prompts of one conversation find the same sessions again and again."""
    return threads_of(map(turn_from, stored))
