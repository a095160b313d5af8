"""Finding threads: those that a prompt is about, and the one that a turn belongs to.

Passages vote for their threads. The votes come from the prompt's own search, from the words and files of the
conversation so far, and from clues: a ticket, the branch, a teammate's name.
"""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from typing import Annotated, Any, NamedTuple

import msgspec

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput
from vaultmem.base.limits import QUERY_CHARS
from vaultmem.base.names import fold
from vaultmem.base.search_results import Hit
from vaultmem.entries.retractions import retractions
from vaultmem.entries.thread_text import PastWork
from vaultmem.entries.threads import Sequel, Thread, threads_of
from vaultmem.entries.turn import StoredTurn, session_of
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label, project_label
from vaultmem.index.passage import Passage
from vaultmem.index.terms import WORD, terms
from vaultmem.index.turns import OPERATOR, clue_labels, operator_label, replaces_label, turn_from
from vaultmem.notes.tree import Tree
from vaultmem.search.fusion import RRF_K, VECTOR_WEIGHT
from vaultmem.search.query import subject_terms
from vaultmem.search.scorer import ScoredHit
from vaultmem.search.searcher import Searcher

# Round numbers, set by hand on the sets of `scripts/bench sessions`.
_DEPTH = 60  # Passages that vote for the words.
_MOST_TERMS = 60  # Of the conversation so far, the most telling ones are searched for.
_MOST_TERMS_OF_A_PART = 200  # Those of its prompts, say, that are weighed for that.
_FILES_WEIGHT = 0.5  # Of the names of its files, where its prompts and its replies each count 1.
_NO_VOTE_BEHIND = 0.4  # A passage whose relevance is this far below the best has no vote.
_CLUE_VOTE = 0.3  # Twice that of a list's first passage.
_MOST_SESSIONS = 8  # Those with the most votes are read.
_SIZE_POWER = 0.15  # A long thread gathers votes by chance. They are divided by this power of its length.
_NEWEST_BONUS = 0.3  # For the newest of the threads found. It halves for one that is older by:
_HALF_BONUS_SECONDS = 7 * 86_400
_MOST_CLUE_SESSIONS = 5  # A ticket that more sessions share points to none of them.
_MOST_CLUE_PASSAGES = 500
_RARE_SHARE = 0.05  # A word is rare if at most this share of the turns' passages hold it,
_RARE_PASSAGES = 6  # or at most this many.

_Texts = Annotated[tuple[Annotated[str, msgspec.Meta(max_length=QUERY_CHARS)], ...], msgspec.Meta(max_length=50)]


class Conversation(msgspec.Struct, frozen=True):
    """What came before a prompt. Each list has its oldest item first."""

    prompts: _Texts = ()
    replies: _Texts = ()
    files: _Texts = ()
    branch: str = ""

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> "Conversation":
        """From what a hook has sent. Raises InvalidInput."""
        try:
            return msgspec.convert(sent, cls)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"the conversation cannot be read: {error}.", "Upgrade vaultmem.") from error


class Match(NamedTuple):
    """A thread that passages have voted for."""

    thread: Thread
    votes: float
    turn: StoredTurn
    """The one with the most votes."""
    best: ScoredHit | None
    """Its passage that is most relevant to the prompt, if the prompt's own search found any."""
    has_clue: bool

    @property
    def relevance(self) -> float:
        return self.best.relevance if self.best else 0.0

    @property
    def is_exact(self) -> bool:
        return bool(self.best and self.best.is_exact)


class Threads:
    """The threads of one generation of the index. `among` has the caller's passages, and `turns` those to serve."""

    def __init__(self, generation: Generation, among: Selection, turns: Selection, retracted: Collection[str]) -> None:
        self._generation = generation
        self._among = among
        self._turns = turns
        self._retracted = retracted
        self._sequels: dict[str, Sequel | None] = {}

    @classmethod
    def of_all_projects(cls, generation: Generation, among: Selection, retracted: Collection[str]) -> "Threads":
        return cls(generation, among, among.servable().having(kind_label(kinds.SESSION)), retracted)

    def of_session(self, session: str) -> list[Thread]:
        stored = self._generation.catalog.turns_of(session)
        return _threads_in(tuple(turn for id, turn in stored if id not in self._retracted))

    def holding(self, entry_id: str) -> PastWork | None:
        """The thread of a turn, unless that turn is not served."""
        for thread in self.of_session(self._generation.catalog.session_of(entry_id)):
            if turn := next((turn for turn in thread.turns if turn.id == entry_id), None):
                return self.as_past_work(thread, turn)
        return None

    def as_past_work(self, thread: Thread, match: StoredTurn | None = None) -> PastWork:
        """A thread, or its part around the turn that matched, with what a newer session says of it."""
        thread = thread.around(match) if match else thread
        if thread.id not in self._sequels:
            self._sequels[thread.id] = self._sequel_of(thread)
        return PastWork(thread, self._sequels[thread.id], match)

    def _sequel_of(self, thread: Thread) -> Sequel | None:
        passages, project = self._generation.passages, project_label(thread.last.entry.project)
        rare = [replaces_label(word) for word in sorted(thread.key_words) if self._is_rare(word)]
        ids = passages.ids(self._turns.having(project).having(*rare), _MOST_CLUE_PASSAGES) if rare else []
        sessions = self._generation.catalog.newest_sessions(ids, _MOST_SESSIONS)
        others = [other for session in sessions for other in self.of_session(session)]
        return thread.sequel_among(others, self._is_rare)

    def of_teammates_in(self, prompt: str, operator: str) -> list[Thread]:
        """The last threads of the other operators whom a prompt names, newest first. `ana` also names `Ana Ruiz`."""
        passages, words = self._generation.passages, set(WORD.findall(fold(prompt)))
        others = set(passages.labels_after(OPERATOR, self._among)) - {operator_label(operator).removeprefix(OPERATOR)}
        if not (named := [OPERATOR + name for name in others if words.intersection(WORD.findall(name)[:1])]):
            return []
        ids = passages.ids(self._turns.having(*named), passages.size)
        sessions = self._generation.catalog.newest_sessions(ids, _MOST_SESSIONS)
        threads = [thread for session in sessions for thread in self.of_session(session) if not thread.is_trivial]
        return sorted(threads, key=lambda thread: (thread.is_scripted, -thread.last.time))

    def ranked(self, prompt: str, found: Sequence[Sequence[ScoredHit]], earlier: Conversation) -> list[Match]:
        """Best first. `found` has the turns' passages that each search for the prompt gave."""
        hits = sorted((hit for hits in found for hit in hits), key=lambda hit: hit.relevance)
        best = {hit.ranked.passage.entry: hit for hit in hits}
        votes: dict[int, float] = defaultdict(float)
        for strengths in (*map(_by_relevance, found), self._by_words(prompt, earlier)):
            for rank, (id, strength) in enumerate(strengths.items(), 1):
                votes[id] += strength / (RRF_K + rank)
        with_clue = self._with_clues(prompt, earlier)
        passages = self._generation.catalog.passages({*votes, *with_clue})
        of_turns: dict[str | None, float] = defaultdict(float)
        of_sessions: dict[str, float] = defaultdict(float)
        for id, passage in passages.items():
            of_turns[passage.entry] += votes[id]
            of_sessions[_session(passage)] += votes[id]
        for session in self._generation.catalog.newest_sessions(with_clue, _MOST_CLUE_SESSIONS):
            of_sessions[session] += _CLUE_VOTE
        clued = {passages[id].entry for id in with_clue}
        first_hits = _sessions(hits[0].ranked.passage for hits in found if hits)
        sessions = dict.fromkeys([*first_hits, *nlargest(_MOST_SESSIONS, of_sessions, key=of_sessions.__getitem__)])
        threads = [thread for session in sessions for thread in self.of_session(session)]
        return _in_order([match for thread in threads if (match := _match(thread, of_turns, best, clued))])

    def _by_words(self, prompt: str, earlier: Conversation) -> dict[int, float]:
        """The best passages for the most telling words of a prompt and of all before it, with their votes' strength."""
        names = " ".join(map(posixpath.basename, earlier.files))
        parts = (prompt, 1), (" ".join(earlier.prompts), 1), (" ".join(earlier.replies), 1), (names, _FILES_WEIGHT)
        weights: Counter[str] = Counter()
        for text, share in parts:
            weights.update({term: share * weight for term, weight in self._weights(text).items()})
        telling = dict(weights.most_common(_MOST_TERMS))
        scores = self._generation.passages.best({term: {term: 1.0} for term in telling}, telling, self._turns, _DEPTH)
        best = max(scores.values(), default=0.0) or 1.0
        return {id: (score / best) ** 2 for id, score in scores.items()}

    def _weights(self, text: str) -> dict[str, float]:
        """TF-IDF, as a vector of length 1."""
        counts = Counter(subject_terms(text))
        frequent = [term for term, _ in counts.most_common(_MOST_TERMS_OF_A_PART)]
        rarity = self._generation.passages.rarity_of_held(frequent, self._among)
        weights = {term: (1 + math.log(counts[term])) * idf for term, idf in rarity.items()}
        length = math.hypot(*weights.values()) or 1.0
        return {term: weight / length for term, weight in weights.items()}

    def _with_clues(self, prompt: str, earlier: Conversation) -> set[int]:
        """A passage of each turn that shares a ticket or the branch with the conversation."""
        found: set[int] = set()
        for clue in clue_labels("\n".join([prompt, *reversed(earlier.prompts)]), earlier.branch):
            ids = self._generation.passages.ids(self._turns.having(clue), _MOST_CLUE_PASSAGES)
            sessions = self._generation.catalog.newest_sessions(ids, _MOST_CLUE_SESSIONS + 1)
            if len(sessions) <= _MOST_CLUE_SESSIONS or clue.startswith("branch:"):
                found.update(ids)
        return found

    def _is_rare(self, word: str) -> bool:
        passages = self._generation.passages
        most = max(_RARE_PASSAGES, _RARE_SHARE * passages.count(self._turns))
        return passages.holding(terms(word), self._turns) <= most


def with_endings(searcher: Searcher, tree: Tree, hits: Sequence[Hit]) -> tuple[Hit, ...]:
    """The hits of a search, each turn with what became of it. What was retracted says so."""
    if not any(hit.id for hit in hits):
        return tuple(hits)
    retracted = retractions(tree)

    def completed(threads: Threads, hit: Hit) -> Hit:
        if hit.id in retracted:
            return replace(hit, heading=f"{hit.heading} (retracted)".strip(), retired=True)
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


def _by_relevance(hits: Sequence[ScoredHit]) -> dict[int, float]:
    """The strength of each passage's vote, best first."""
    hits = sorted(hits, key=lambda hit: -hit.relevance)
    leads = {hit.ranked.id: 1 - (hits[0].relevance - hit.relevance) / _NO_VOTE_BEHIND for hit in hits}
    return {id: VECTOR_WEIGHT * lead for id, lead in leads.items() if lead > 0}


def _session(passage: Passage) -> str:
    return session_of(passage.source, passage.entry or "")


def _sessions(passages: Iterable[Passage]) -> list[str]:
    return list(dict.fromkeys(map(_session, passages)))


def _match(
    thread: Thread,
    votes: Mapping[str | None, float],
    best: Mapping[str | None, ScoredHit],
    clued: Collection[str | None],
) -> Match | None:
    has_clue = any(turn.id in clued for turn in thread.turns)
    total = sum(votes[turn.id] for turn in thread.turns) / len(thread.turns) ** _SIZE_POWER + _CLUE_VOTE * has_clue
    hits = [best[turn.id] for turn in thread.turns if turn.id in best]
    most_relevant = max(hits, key=lambda hit: hit.relevance, default=None)
    turn = max(thread.turns, key=lambda turn: (votes[turn.id], turn.id in clued))
    return Match(thread, total, turn, most_relevant, has_clue) if total else None


def _in_order(matches: list[Match]) -> list[Match]:
    """With a bonus for the newer ones."""
    newest = max((match.thread.last.time for match in matches), default=0.0)

    def with_bonus(match: Match) -> Match:
        bonus = _NEWEST_BONUS / (1 + (newest - match.thread.last.time) / _HALF_BONUS_SECONDS)
        return match._replace(votes=match.votes * (1 + bonus))

    return sorted(map(with_bonus, matches), key=lambda match: -match.votes)
