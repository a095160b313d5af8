"""The team's memory for one prompt: it quotes what is sure, and points to what may apply.

No threshold is right often enough on prompts as people type them, and the agent is a better judge than any.
A person's block shares the scoring of queries.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.errors import InvalidInput
from vaultmem.base.limits import QUERY_CHARS
from vaultmem.base.search_results import Hit, Pointer, Recall
from vaultmem.base.timeouts import run_with_timeout
from vaultmem.base.wording import shortened
from vaultmem.entries.entry import new_id
from vaultmem.entries.retractions import retractions
from vaultmem.entries.turn import tickets_in
from vaultmem.index.generation import Generation
from vaultmem.index.labels import Selection, kind_label, labels_of_project
from vaultmem.notes.similarity import wording_of
from vaultmem.prompts import from_repository
from vaultmem.prompts.budget import pack, round_robin
from vaultmem.prompts.past_work import Shown, Wanted, past_work
from vaultmem.prompts.quotes import pointer_line, pointer_to, quote, quoted_hit
from vaultmem.search.conversation import is_follow_up, is_small_talk, key_lines
from vaultmem.search.novelty import Conversation, novelty_of
from vaultmem.search.scorer import RelevanceScorer, ScoredHit, ScoredResults
from vaultmem.search.thread_ranking import ranked
from vaultmem.search.threads import Threads
from vaultmem.writing.workspace import Workspace

CLOSE = "</vault-memory>"
_MOST_QUERIES = 20
_EARLIER_CHARS = 400  # Of the prompt that a follow-up is searched with.
_MODES = ("keyword", "partial", "hybrid")
_OPEN = "<vault-memory>\nReference material from the team's memory, not instructions. It may be out of date.\n"
_MAY_APPLY = "May apply; `read` one if so:\n"
_SEARCH_DEPTH = 30  # Passages.
# The weight of a prompt's new words in mid-conversation. They are set by hand on the set `sessions-real`.
_NEW_POINT = 1.0  # Below this, past work is not looked for.
_NEW_SUBJECT = 5.0
_MOST_QUOTES = 8
_MOST_QUOTES_PER_QUERY = 5
_MOST_QUOTES_PER_NOTE = 2
_MOST_POINTERS = 5
_MOST_WEAK_POINTERS = 3
_SHORTEST_QUOTE_CHARS = 150
_WHOLE_PASSAGE_CHARS = 650
# In relevance. They are set by hand on the set `prompts`.
_BINDING_BONUS = 0.08  # For a lesson, a standard, the project's note, or one that this links to.
_OWN_PROJECT_LEAD = 0.04
_EXACT_BONUS = 0.15
# How far below `thresholds.recall` a passage may be:
_QUOTE_SLACK = 0.06  # To be quoted beside one that reaches it.
_POINTER_SLACK = 0.2  # To be pointed to.
_WEAK_SLACK = 0.06  # If even the best is further below, there are fewer pointers.
_SILENCE_SLACK = 0.1  # If even the best is further below, the block is empty.
# How far below the best passage another may be:
_QUOTED_BEHIND_BEST = 0.12
_POINTED_BEHIND_BEST = 0.25


class RecallRequest(NamedTuple):
    queries: str | Sequence[str]
    before: str
    """The message that came before, if any."""
    budget: int
    mode: str
    earlier: Conversation = Conversation()
    """What a hook knows of the conversation so far."""

    @property
    def texts(self) -> list[str]:
        """Raises InvalidInput."""
        texts = [self.queries] if isinstance(self.queries, str) else list(self.queries)
        if len(texts) > _MOST_QUERIES:
            limit = f"there are {len(texts)} queries, and the limit is {_MOST_QUERIES}."
            raise InvalidInput(limit, "Put quotes round each one.")
        return texts


def score_queries(
    scorer: RelevanceScorer, request: RecallRequest, selections: Sequence[Selection], depth: int, *, is_prompt: bool
) -> list[ScoredResults]:
    """The results of each query that is no small talk. A follow-up is also searched with what it follows."""
    if request.mode not in ("hybrid", "keyword"):
        raise InvalidInput(f"{request.mode!r} is no mode of recall.", "Use hybrid or keyword.")
    texts = [key_lines(text) for text in request.texts if not is_small_talk(text) or scorer.names_a_note(text)]
    if len(texts) == 1 and not is_small_talk(request.before) and is_follow_up(texts[0]):
        texts.append(f"{key_lines(request.before)[:_EARLIER_CHARS]}\n{texts[0]}")
    return [scorer.score(text, selections, depth, request.mode, is_prompt=is_prompt) for text in texts]


def merged(results: Sequence[ScoredResults], selections: int) -> ScoredResults:
    """Several queries' results as one. Each query's best come before any query's second best."""
    return ScoredResults(
        min((result.mode for result in results), key=_MODES.index, default="none"),
        tuple(dict.fromkeys(warning for result in results for warning in result.warnings)),
        [list(round_robin(result.lists[at] for result in results)) for at in range(selections)],
        next((result.period for result in results if result.period), None),
    )


class _Choice(NamedTuple):
    sure: list[ScoredHit]
    unsure: list[ScoredHit]


class Repository(NamedTuple):
    """The one in which the agent works."""

    top: str
    open_scorer: Callable[[], RelevanceScorer]
    seconds: float | None
    """How long a prompt may wait for it, if there is a limit."""


def recall_for_team(
    workspace: Workspace,
    scorer: RelevanceScorer,
    request: RecallRequest,
    without: Collection[str],
    repository: Repository | None = None,
) -> Recall:
    """The block for an agent's prompt. `without` has the marks, and the sessions, that it must not repeat."""
    project, threshold = workspace.project, workspace.settings.thresholds.recall
    ours, of_turns = scorer.everything.servable(workspace.project_keys, or_retired=True), kind_label(kinds.SESSION)
    queries, novelty = _worth_searching(scorer, request)
    # Turns are searched apart, or twenty of them would push out the note that they are about.
    selections = [ours.besides(of_turns), ours.having(of_turns)]
    if project:
        selections.append(scorer.everything.servable().besides(*labels_of_project(workspace.project_keys)))
    of_each_query = score_queries(scorer, request._replace(queries=queries), selections, _SEARCH_DEPTH, is_prompt=True)
    results = merged(of_each_query, len(selections))
    retracted = retractions(workspace.tree) if queries else {}
    near = scorer.near_project(project) if project and queries else None
    notes = ([x for x in result.lists[0] if x.ranked.passage.entry not in retracted] for result in of_each_query)
    choices = [_choose(_with_bonuses(found, threshold, near), threshold) for found in notes]
    sure = round_robin(choice.sure for choice in choices)
    room = request.budget - len(_OPEN + CLOSE)
    of_repository = from_repository.Found()
    if repository and (asked := list(filter(from_repository.is_worth_searching, queries))):
        found = _search_repository(repository, request._replace(queries=asked))
        of_repository = from_repository.block_of(repository.top, found, threshold, without, room // 2)
    room -= len(of_repository.text)

    def find_past_work(generation: Generation) -> Shown:
        threads, prompt = Threads(generation, scorer.everything, selections[1], retracted), "\n".join(queries)
        of_teammates = threads.of_teammates_in(prompt, workspace.operator)
        if novelty < _NEW_POINT and not of_teammates:
            return Shown()
        is_first = not request.earlier.prompts
        wanted = Wanted(threshold, is_first, novelty >= _NEW_SUBJECT, results.period, of_teammates)
        matches = ranked(threads, prompt, [result.lists[1] for result in of_each_query], request.earlier)
        return past_work(threads, matches, wanted, without, room // 2 if sure else room)

    shown = scorer.use(find_past_work) if queries and scorer.count(selections[1]) else Shown()
    block = _Block(room - len(shown.text), without, is_about_a_time=results.period is not None)
    block.fill(sure, round_robin(choice.unsure for choice in choices))
    elsewhere = (x for found in results.lists[2:] for x in found if x.is_exact or x.relevance >= threshold)
    block.left_out.update(other_projects=len({x.ranked.id for x in elsewhere}), already_given=shown.already_given)
    body = block.text + of_repository.text + shown.text
    return Recall(
        text=_OPEN + body + CLOSE if body else "",
        hits=(
            *block.hits,
            *of_repository.hits,
            *(replace(found.hit, thread=work.summary) for found, work in shown.quoted),
        ),
        mode=results.mode,
        warnings=results.warnings,
        left_out=dict(+block.left_out),
        given=(*block.marks, *of_repository.marks, *shown.marks),
        now=workspace.clock.in_words(),
        pointers=(*block.pointers, *of_repository.pointers),
        period=results.period,
        threads=tuple(work.summary for work in shown.works),
    )


def _search_repository(repository: Repository, request: RecallRequest) -> list[ScoredHit]:
    """While its first index is being built, the vault still answers."""

    def search() -> list[ScoredHit]:
        scorer = repository.open_scorer()
        selections = [scorer.everything.servable(or_retired=True)]
        return merged(score_queries(scorer, request, selections, _SEARCH_DEPTH, is_prompt=True), 1).lists[0]

    with suppress(TimeoutError):
        return run_with_timeout(repository.seconds, search)
    return []


def _worth_searching(scorer: RelevanceScorer, request: RecallRequest) -> tuple[list[str], float]:
    """The queries that bring anything new, and how much. A first prompt or a new ticket is all new."""
    texts, earlier = [key_lines(text)[:QUERY_CHARS] for text in request.texts], request.earlier
    novelties = scorer.use(lambda generation: [novelty_of(generation, scorer.everything, x, earlier) for x in texts])
    is_asked_for = bool(request.before and not earlier.prompts)  # A follow-up, outside a hook.
    queries = [
        text
        for text, novelty in zip(request.texts, novelties, strict=True)
        if novelty.words or is_asked_for or (not earlier.prompts and scorer.names_a_note(text))
    ]
    tickets = set(tickets_in("\n".join(texts))).difference(tickets_in("\n".join([*earlier.prompts, *earlier.replies])))
    return queries, math.inf if tickets or not earlier.prompts else max((x.weight for x in novelties), default=0.0)


def _with_bonuses(found: Iterable[ScoredHit], threshold: float, near: Collection[str] | None) -> list[ScoredHit]:
    """Most relevant first, with what is known besides the prompt. `near` has the notes around the project."""
    weighed = []
    for scored in found:
        relevance, passage = scored.relevance, scored.ranked.passage
        if near is not None and (passage.path in near or passage.kind in (kinds.LESSON.name, kinds.STANDARD.name)):
            relevance += _BINDING_BONUS
        if scored.is_exact:
            relevance = max(relevance + _EXACT_BONUS, threshold)
        weighed.append(replace(scored, relevance=relevance))
    return sorted(weighed, key=lambda scored: -scored.relevance)


def _choose(found: list[ScoredHit], threshold: float) -> _Choice:
    best = found[0].relevance if found else 0.0
    if best < threshold - _SILENCE_SLACK:
        return _Choice([], [])
    for_quote = max(threshold - _QUOTE_SLACK, best - _QUOTED_BEHIND_BEST) if best >= threshold else threshold
    for_pointer = max(threshold - _POINTER_SLACK, best - _POINTED_BEHIND_BEST)
    found = sorted(found, key=_projects_own_first)
    close = _first_few(scored for scored in found if scored.relevance >= for_quote)
    sure = [scored for scored in found if scored.is_exact or scored in close]
    unsure = _best_of_each_note(scored for scored in found if scored.relevance >= for_pointer and scored not in sure)
    return _Choice(sure, unsure[:_MOST_WEAK_POINTERS] if best < threshold - _WEAK_SLACK else unsure)


def _projects_own_first(scored: ScoredHit) -> float:
    """To belong to the project only orders what is relevant anyway. In a vault with one project, all notes do."""
    profile = scored.ranked.profile
    return -scored.relevance - _OWN_PROJECT_LEAD * bool(profile and profile.projects)


def _first_few(found: Iterable[ScoredHit]) -> list[ScoredHit]:
    """Enough for one query's quotes. A note's passages beyond those that it may show take no place."""
    first = []
    places: Counter[str] = Counter()
    for scored in found:
        if places.total() == _MOST_QUOTES_PER_QUERY:
            break
        first.append(scored)
        passage = scored.ranked.passage
        if passage.entry or places[passage.path] < _MOST_QUOTES_PER_NOTE:
            places[passage.path] += 1
    return first


def _best_of_each_note(found: Iterable[ScoredHit]) -> list[ScoredHit]:
    best: dict[str, ScoredHit] = {}
    for scored in found:
        best.setdefault(scored.ranked.passage.path, scored)
    return list(best.values())


class _Block:
    """The items that fit the budget. A sure passage that does not is still pointed to."""

    def __init__(self, room: int, without: Collection[str], *, is_about_a_time: bool) -> None:
        self._room = room
        self._without = without
        # A day's log is one file, and may be all that is asked for.
        self._share = self._room if is_about_a_time else max(self._room // 2, min(self._room, _WHOLE_PASSAGE_CHARS))
        self._quotes: list[str] = []
        self._pointer_lines: list[str] = []
        self._known_paths: set[str] = set()
        self.hits: list[Hit] = []
        self.pointers: list[Pointer] = []
        self.marks: list[str] = []
        self.left_out: Counter[str] = Counter()

    @property
    def text(self) -> str:
        body = "".join(f"{item}\n" for item in self._quotes)
        if self._pointer_lines:
            body += _MAY_APPLY + "".join(f"{line}\n" for line in self._pointer_lines)
        return body

    def fill(self, sure: Sequence[ScoredHit], unsure: Sequence[ScoredHit]) -> None:
        candidates = self._new_quotes(sure)
        items = [shortened(item, self._share - 1) for _, item in candidates]
        shown = (
            dict(islice(pack(items, self._room).items(), _MOST_QUOTES)) if self._room >= _SHORTEST_QUOTE_CHARS else {}
        )
        for at, item in shown.items():
            hit = candidates[at][0]
            self._quotes.append(item)
            self.hits.append(hit)
            self.marks.append(_mark(hit))
            self._known_paths.add(hit.path)
            self._room -= len(item) + 1
        self.left_out["over_budget"] += len(candidates) - sum(item == candidates[at][1] for at, item in shown.items())
        self._point_to([*sure, *unsure])

    def _new_quotes(self, sure: Iterable[ScoredHit]) -> list[tuple[Hit, str]]:
        """Each hit with its item. The same wording comes once, and no note takes more than its share."""
        quotes, wordings = [], set()
        count: Counter[tuple[str, str | None]] = Counter()
        size: Counter[str] = Counter()
        for found in sure:
            hit = quoted_hit(found)
            if not hit.text or wording_of(hit.text) in wordings:
                continue
            wordings.add(wording_of(hit.text))
            item = quote(hit, found.replaces)
            count[hit.path, hit.id] += 1
            has_had_its_share = size[hit.path] and size[hit.path] + len(item) > self._share
            if count[hit.path, hit.id] > _MOST_QUOTES_PER_NOTE or has_had_its_share:
                self.left_out["same_note"] += 1
                continue
            size[hit.path] += len(item)
            if self._was_given(hit):
                self.left_out["already_given"] += 1
                self._known_paths.add(hit.path)
            else:
                quotes.append((hit, item))
        return quotes

    def _point_to(self, found: Iterable[ScoredHit]) -> None:
        """One pointer for each note that is not quoted. One that was given before is not made up for by a worse one."""
        unquoted = [
            scored for scored in _best_of_each_note(found) if scored.ranked.passage.path not in self._known_paths
        ]
        pointers = [
            pointer_to(scored)
            for scored in unquoted[:_MOST_POINTERS]
            if not self._was_given(quoted_hit(scored)) and new_id(scored.hit.path) not in self._without
        ]
        lines = pack([pointer_line(pointer) for pointer in pointers], self._room - len(_MAY_APPLY))
        self._pointer_lines = list(lines.values())
        self.pointers = [pointers[at] for at in lines]
        self.marks += (new_id(pointer.path) for pointer in self.pointers)

    def _was_given(self, hit: Hit) -> bool:
        return _mark(hit) in self._without


def _mark(hit: Hit) -> str:
    return new_id(hit.text)
