"""Ranking threads for a prompt, with all that is known of its conversation.

Passages vote for their threads: those that the prompt's own search found, and those that hold the most telling words
of the conversation. Votes only say which threads are best. Whether those are any good, their similarity tells.
"""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

from vaultmem.base.encoding import without_surrogates
from vaultmem.entries.threads import Thread
from vaultmem.entries.turn import StoredTurn, session_of
from vaultmem.index.catalog import Catalog
from vaultmem.index.terms import terms
from vaultmem.index.turns import clue_labels
from vaultmem.search.fusion import RRF_K, VECTOR_WEIGHT
from vaultmem.search.novelty import Conversation
from vaultmem.search.query import subject_terms
from vaultmem.search.scorer import ScoredHit
from vaultmem.search.threads import MOST_PASSAGES, Threads

# Round numbers, set by hand on the sets of `scripts/bench sessions`.
_DEPTH = 60  # Passages that vote for the words.
_MOST_TERMS = 80  # The most telling ones are searched for.
_FILES_WEIGHT = 0.5  # Of the names of the conversation's files, where its prompts and its replies each count 1.
_NO_VOTE_BEHIND = 0.4  # A passage whose relevance is this far below the best has no vote.
_CLUE_VOTE = 0.3  # For a ticket or a branch: twice that of a list's first passage.
_MOST_SESSIONS = 10  # Those with the most votes are read.
_MOST_CLUE_SESSIONS = 5  # A ticket that more sessions share points to none of them.
_VOTES_WEIGHT = 0.04  # Of the logarithm of a thread's votes, where its similarity counts 1.
_USUAL_VOTES = 0.2
_SAMPLE_TURNS = 1500  # The newest, from which it is judged how rare a word is.
_UNSEEN_SESSIONS = 10  # In a small vault, every word would look common without them.

Vector = dict[str, float]


class Match(NamedTuple):
    """A thread that passages have voted for."""

    thread: Thread
    turn: StoredTurn
    """The one with the most votes."""
    votes: float = 0.0
    fit: float = 0.0
    """Mostly the cosine of its words and the conversation's. Few threads on other subjects reach 0.1."""
    best: ScoredHit | None = None
    """Its passage that is most relevant to the prompt, if the prompt's own search found any."""
    has_clue: bool = False

    @property
    def relevance(self) -> float:
        return self.best.relevance if self.best else 0.0


class _Rarity:
    """IDF among sessions. Among passages, a word that one long session repeats would look common."""

    def __init__(self, turns: Iterable[tuple[str, str]]) -> None:
        """`turns` has each one's session and terms."""
        of_sessions: dict[str, set[str]] = defaultdict(set)
        for session, words in turns:
            of_sessions[session].update(words.split())
        self._holders = Counter(word for words in of_sessions.values() for word in words)
        self._sessions = len(of_sessions) + _UNSEEN_SESSIONS

    def vector(self, counts: Mapping[str, int]) -> Vector:
        """TF-IDF, of length 1."""
        idf = {term: math.log(self._sessions / max(self._holders[term], 1)) for term in counts}
        weights = {term: (1 + math.log(count)) * idf[term] for term, count in counts.items()}
        length = math.hypot(*weights.values()) or 1.0
        return {term: weight / length for term, weight in weights.items()}


def ranked(threads: Threads, prompt: str, found: Sequence[Sequence[ScoredHit]], earlier: Conversation) -> list[Match]:
    """Best first. `found` has the turns' passages that each search for the prompt gave."""
    generation = threads.generation
    rarity = generation.remembered(_rarity_in)
    file_names = " ".join(map(posixpath.basename, earlier.files))
    parts = [
        Counter(subject_terms(x)) for x in (prompt, " ".join(earlier.prompts), " ".join(earlier.replies), file_names)
    ]
    votes: dict[int, float] = defaultdict(float)
    for strengths in (*map(_by_relevance, found), _by_words(threads, [rarity.vector(part) for part in parts])):
        for rank, (id, strength) in enumerate(strengths.items(), 1):
            votes[id] += strength / (RRF_K + rank)

    with_clue = _with_clues(threads, prompt, earlier)
    passages = generation.catalog.passages({*votes, *with_clue})
    of_turns: dict[str | None, float] = defaultdict(float)
    of_sessions = defaultdict(float, dict.fromkeys(threads.newest_sessions(with_clue), _CLUE_VOTE))
    for id, passage in passages.items():
        of_turns[passage.entry] += votes[id]
        of_sessions[session_of(passage.source, passage.entry or "")] += votes[id]
    clued = {passages[id].entry for id in with_clue}
    hits = sorted((hit for hits in found for hit in hits), key=lambda hit: hit.relevance)
    best = {hit.ranked.passage.entry: hit for hit in hits}
    subjects = [rarity.vector(parts[0]), rarity.vector(sum(parts, Counter()))]

    def match(thread: Thread) -> Match:
        has_clue = any(turn.id in clued for turn in thread.turns)
        total = sum(of_turns[turn.id] for turn in thread.turns) + _CLUE_VOTE * has_clue
        own = rarity.vector(_term_counts(thread))
        similarity = max(sum(weight * own.get(term, 0.0) for term, weight in each.items()) for each in subjects)
        fit = similarity + _VOTES_WEIGHT * math.log(total / _USUAL_VOTES) if total else 0.0
        most_voted = max(thread.turns, key=lambda turn: (of_turns[turn.id], turn.id in clued))
        own_hits = (best[turn.id] for turn in thread.turns if turn.id in best)
        return Match(thread, most_voted, total, fit, max(own_hits, key=lambda x: x.relevance, default=None), has_clue)

    sessions = nlargest(_MOST_SESSIONS, of_sessions, key=of_sessions.__getitem__)
    matches = (match(thread) for session in sessions for thread in threads.of_session(session))
    return sorted((each for each in matches if each.votes), key=lambda each: (-each.fit, -each.thread.last.time))


def _rarity_in(catalog: Catalog) -> _Rarity:
    return _Rarity(catalog.newest_terms(_SAMPLE_TURNS))


@lru_cache(maxsize=512)
def _term_counts(thread: Thread) -> Counter[str]:
    return Counter(term for turn in thread.turns for term in terms(without_surrogates(turn.entry.text)))


def _by_relevance(hits: Sequence[ScoredHit]) -> dict[int, float]:
    """The strength of each passage's vote, best first."""
    hits = sorted(hits, key=lambda hit: -hit.relevance)
    leads = {hit.ranked.id: 1 - (hits[0].relevance - hit.relevance) / _NO_VOTE_BEHIND for hit in hits}
    return {id: VECTOR_WEIGHT * lead for id, lead in leads.items() if lead > 0}


def _by_words(threads: Threads, parts: Sequence[Vector]) -> dict[int, float]:
    """The same by BM25. The parts are the prompt, the earlier prompts, the replies and the files."""
    weights: Vector = defaultdict(float)
    for vector, share in zip(parts, (1, 1, 1, _FILES_WEIGHT), strict=True):
        for term, weight in vector.items():
            weights[term] += share * weight
    telling = {term: weights[term] for term in nlargest(_MOST_TERMS, weights, key=weights.__getitem__)}
    scores = threads.generation.passages.best({term: {term: 1.0} for term in telling}, telling, threads.turns, _DEPTH)
    best = max(scores.values(), default=0.0) or 1.0
    return {id: (score / best) ** 2 for id, score in scores.items()}


def _with_clues(threads: Threads, prompt: str, earlier: Conversation) -> set[int]:
    """A passage of each turn that shares a ticket or the branch with the conversation."""
    found: set[int] = set()
    for clue in clue_labels("\n".join([prompt, *reversed(earlier.prompts)]), earlier.branch):
        ids = threads.generation.passages.ids(threads.turns.having(clue), MOST_PASSAGES)
        if clue.startswith("branch:") or len(threads.newest_sessions(ids)) <= _MOST_CLUE_SESSIONS:
            found.update(ids)
    return found
