"""Which of a person's older messages go into their block: their own words first, and each with its answer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from math import exp
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.search_results import Hit
from vaultmem.base.wording import as_reference, shortened
from vaultmem.entries.store import EntryStore
from vaultmem.index.labels import Selection, day_number
from vaultmem.index.passage import LONGEST, TARGET, Passage
from vaultmem.memory.people.messages import Message, is_role_of
from vaultmem.notes.prose import without_machine_data
from vaultmem.notes.similarity import similarity, wording_of
from vaultmem.prompts.budget import round_robin
from vaultmem.prompts.recall import RecallRequest, merged, score_queries
from vaultmem.prompts.transcript import Transcript, asks, has_name_or_number, is_about_oneself, statements_in
from vaultmem.search.conversation import is_filler
from vaultmem.search.ranking import Ranked, as_hit
from vaultmem.search.scorer import RelevanceScorer, ScoredHit, ScoredResults
from vaultmem.writing.secrets import without_secrets
from vaultmem.writing.workspace import Workspace

_SEARCH_DEPTH = 50
_FLOODED_DEPTH = 300  # Of a second search, if the first found little but old replies.
_THRESHOLD_SLACK = 0.1  # A person's own words are worth recalling at less relevance than a team's notes.
_FAR_BEHIND = 0.5  # A message with this much less relevance than the best would only pad the block.
_REPLY_BEHIND = 0.2  # The same for an old reply.

# A message's weight. These five are set by hand on the `locomo` set.
_RELEVANCE_DECAY = 6  # How fast it falls as the message's relevance falls short of the best.
_ANSWER_SHARE = 0.6  # Of a question's weight, for its answer, and of a reply's, for the message that it answers.
_CAUSE_SHARE = 0.3  # Of any other message's weight, for the statement that it reacts to.
_DAY_SHARE = 0.2  # Of the weight of a day's best hit, for all of that day.
_MOST_FOLLOWED = 10  # Hits whose neighbours are looked up.

_UPDATE_DEPTH = 30
_MOST_ROUNDS = 3  # Of searches for later messages that may correct the best one.
_MOST_UPDATES = 3  # Such messages of later days. It is set by hand on the `locomo` set.
_SAME_SUBJECT = 0.5  # With this relevance to another message, a message is about the same thing.
_LAST_DAY = day_number("9999-12-31")

_OWN_FOR_A_REPLY = 4  # Statements of the person that come before each old reply.
_MOST_REPLIES = 3
_SHORT_REPLY_CHARS = 200  # Up to this length, a reply always comes with the question that it answers.
_MOST_ALIKE = 2  # Further messages in much the same words come last.
_ALIKE = 0.75  # The `similarity` that such messages exceed. Four words of which one differs do not.
_BARE_ANSWER_WORDS = 4  # A message with no more means little without the question before it.
_NEAREST_STATEMENTS = 8  # These may fill spare room, though no word of theirs says "I".
_LATEST_MESSAGES = 300  # Those that are read for what the person said about themselves.
_MOST_MISFITS = 4  # After so many exchanges that were too long, the room counts as full.


class Quotes(NamedTuple):
    lines: list[str]
    """Oldest first, under a line for each day."""
    hits: tuple[Hit, ...]
    left_out: int


class OlderMessages:
    """One person's messages from before the `recent` turns. Call `search`, and then `quote`."""

    def __init__(self, workspace: Workspace, store: EntryStore, person: str, recent: Sequence[Message]) -> None:
        self._person = person
        self._shown = {message.id for message in recent}
        self._forgotten = store.tombstones.evidence
        self._transcript = Transcript(store, workspace.clock)
        self._threshold = self._least_for_reply = workspace.settings.thresholds.recall - _THRESHOLD_SLACK
        self._today = f"{workspace.clock.now():%Y-%m-%d}"
        self._found: dict[Passage, ScoredHit] = {}
        self._by_id: dict[str | None, Passage] = {}
        self._has_own_role = any(message.is_from(person) for message in recent)
        self._is_about_the_past = False
        self.relevant: list[Passage] = []
        """Best first."""

    def search(self, scorer: RelevanceScorer, request: RecallRequest, selections: Sequence[Selection]) -> ScoredResults:
        """The results for each selection. The messages are the first selection's."""
        each = score_queries(scorer, request, selections, _SEARCH_DEPTH, is_prompt=False)
        if any(self._is_flooded(result.lists[0], _SEARCH_DEPTH) for result in each):
            each = score_queries(scorer, request, selections, _FLOODED_DEPTH, is_prompt=False)
        results = merged(each, len(selections))
        older = [scored for scored in self._keep(results.lists[0]) if scored.ranked.passage.entry not in self._shown]
        self._least_for_reply = max([self._threshold, *(scored.relevance - _REPLY_BEHIND for scored in older)])
        self._has_own_role |= any(is_role_of(self._person, passage.heading) for passage in self._found)
        self._is_about_the_past = bool(results.period and results.period.until < self._today)
        ranked = round_robin(self._ranked(result.lists[0]) for result in each)
        leading = islice(filter(self._is_older_statement, ranked), _OWN_FOR_A_REPLY)
        best = max(leading, key=self._relevance, default=None)
        if best and not self._is_about_the_past:  # Who asks about last March does not want what came after.
            first, further = self._updates(scorer, request, selections[0], best)
            ranked = [*first, *ranked[:_OWN_FOR_A_REPLY], *further, *ranked]
        self.relevant = list(dict.fromkeys(ranked))
        return results

    def quote(self, room: int, without: Collection[str]) -> Quotes:
        """As many exchanges as fit. An exchange is quoted whole or not at all."""
        chosen: dict[Passage, Passage] = {}
        said: set[tuple[str, ...]] = set()
        misfits = 0
        relevant = _distinct(passage for passage in self.relevant if passage.entry not in without)
        for exchange in self._exchanges(relevant):
            wording = tuple(wording_of(passage.text) for passage in exchange)
            wanted = (p for p in exchange if p.entry not in without and p not in chosen)
            new = {p: self._served(p) for p in wanted if p.entry not in self._forgotten and wording not in said}
            days = {*map(_day_line, new)} - {*map(_day_line, chosen)}
            cost = sum(len(line) + 1 for line in (*days, *map(_message_line, new.values())))
            if cost <= room:
                chosen, room = chosen | new, room - cost
                said.add(wording)
            elif (misfits := misfits + 1) >= _MOST_MISFITS and room < TARGET and chosen:
                break
        left_out = [passage for passage in relevant if passage not in chosen and not self._is_reply(passage)]
        hits = (self._found[p].hit if p in self._found else _unscored(served) for p, served in chosen.items())
        lines = []
        for day, of_day in groupby(sorted(chosen.values(), key=_when), key=_day_line):
            lines += [day, *map(_message_line, self._transcript.in_order(list(of_day)))]
        return Quotes(lines, tuple(hits), len(left_out))

    def _is_flooded(self, found: Sequence[ScoredHit], depth: int) -> bool:
        """Whether replies have pushed the person's own words out of a search. The index cannot select by role."""
        own = (scored for scored in found if not self._is_reply(scored.ranked.passage))
        return len(found) >= depth and len(list(own)) < _OWN_FOR_A_REPLY

    def _keep(self, found: Iterable[ScoredHit]) -> list[ScoredHit]:
        """Note the hits that may be quoted, and give them."""
        usable = [s for s in found if s.ranked.passage in self._found or self._is_usable(s.ranked.passage)]
        for scored in usable:
            self._found.setdefault(scored.ranked.passage, scored)
            self._by_id.setdefault(scored.ranked.passage.entry, scored.ranked.passage)
        return usable

    def _as_found(self, passage: Passage) -> Passage:
        """Of a message that was read from its file, the part that the search found."""
        return passage if passage in self._found else self._by_id.get(passage.entry, passage)

    def _served(self, passage: Passage) -> Passage:
        if passage in self._found:
            return passage._replace(text=self._found[passage].hit.text)
        return passage._replace(text=shortened(without_machine_data(without_secrets(passage.text)), LONGEST))

    def _relevance(self, passage: Passage) -> float:
        return self._found[passage].relevance if passage in self._found else 0.0

    def _is_usable(self, passage: Passage) -> bool:
        return passage.entry not in self._forgotten and not is_filler(passage.text)

    def _is_reply(self, passage: Passage) -> bool:
        """Where no role is the person's, as in a chat between two names, only the assistant's messages are replies."""
        if passage.kind != kinds.MESSAGE.name or not passage.heading or is_role_of(self._person, passage.heading):
            return False
        return self._has_own_role or passage.heading == "assistant"

    def _is_statement(self, passage: Passage) -> bool:
        return not self._is_reply(passage) and any(statements_in(passage.text))

    def _is_older_statement(self, passage: Passage) -> bool:
        return passage.entry not in self._shown and self._is_statement(passage)

    def _ranked(self, found: Sequence[ScoredHit]) -> list[Passage]:
        """The hits and their neighbours, if the best is relevant. An answer is often spread over some weak ones.

        The recent turns do not count as the best: one of them may be the question itself.
        """
        found = self._keep(found)
        older = [scored for scored in found if scored.ranked.passage.entry not in self._shown]
        if not any(scored.is_exact or scored.relevance >= self._threshold for scored in older):
            return []
        best, highest = max(scored.relevance for scored in older), older[0].ranked.score or 1.0
        own = {
            scored.ranked.passage: scored.ranked.score / highest + exp(_RELEVANCE_DECAY * (scored.relevance - best))
            for scored in found
            if scored.is_exact or scored.relevance >= min(best - _FAR_BEHIND, self._threshold)
        }
        weights = defaultdict(float, own)
        best_first = sorted(own, key=lambda passage: -own[passage])
        of_day = {passage.path: own[passage] for passage in reversed(best_first) if passage.entry not in self._shown}
        for passage in best_first[:_MOST_FOLLOWED]:
            for neighbour, share in self._neighbours(passage) if passage.entry not in self._shown else ():
                weights[self._as_found(neighbour)] += share * own[passage]
        return sorted(weights, key=lambda passage: -weights[passage] - _DAY_SHARE * of_day.get(passage.path, 0.0))

    def _neighbours(self, passage: Passage) -> Iterator[tuple[Passage, float]]:
        """The messages that share in a hit's weight. A reply often names what the person only described."""
        if asks(passage.text):
            yield from ((answer, _ANSWER_SHARE) for answer in self._transcript.answer(passage)[:1])
        before = self._transcript.before(passage)
        if before and self._is_usable(before) and (self._is_reply(passage) or not asks(before.text)):
            yield before, _ANSWER_SHARE if self._is_reply(passage) else _CAUSE_SHARE

    def _updates(
        self, scorer: RelevanceScorer, request: RecallRequest, messages: Selection, best: Passage
    ) -> tuple[list[Passage], list[Passage]]:
        """The last statement that says much what the best one does, and those after it: the likeliest, and further.

        No word tells that two messages disagree, and a correction seldom repeats the question's words: "we moved to Oak
        Avenue". It is closer to the message that it corrects, so the later days are searched with that one too.
        """
        newest, subject = best, f"{request.queries[0]}\n{self._served(best).text}"
        for _ in range(_MOST_ROUNDS):
            day = day_number(newest.date)
            since = replace(messages, days=(day, _LAST_DAY))
            for depth in (_UPDATE_DEPTH, _FLOODED_DEPTH):
                found = scorer.without_times().score(subject, [since], depth, request.mode).lists[0]
                if not self._is_flooded(found, depth):
                    break
            later = {
                s.ranked.passage: s.relevance for s in self._keep(found) if _when(s.ranked.passage) > _when(newest)
            }
            alike = [passage for passage, relevance in later.items() if relevance >= _SAME_SUBJECT]
            newest = max([newest, *filter(self._is_older_statement, alike)], key=_when)
            if len(alike) < _UPDATE_DEPTH // 2 or day == day_number(newest.date):  # More may have crowded out others.
                break
        updates = [p for p in later if _when(p) > _when(newest) and self._is_older_statement(p)]
        updates = [p for p in updates if similarity(p.text, newest.text) <= _ALIKE]  # A repeat corrects nothing.
        same_day = [passage for passage in updates if passage.date == newest.date]
        other_days = [passage for passage in updates if passage.date != newest.date][:_MOST_UPDATES]
        return [newest, *other_days[:1], *same_day[:1], best], [*same_day[1:2], *other_days[1:]]

    def _exchanges(self, relevant: list[Passage]) -> Iterator[list[Passage]]:
        """The messages that belong together, most important first. They are read only while there is room."""
        has_replies, repeats = self._has_own_role or any(map(self._is_reply, relevant)), _Repeats()
        statements = filter(self._is_statement, relevant) if has_replies else relevant
        own = map(self._in_context, filter(repeats.is_new, statements))
        replies = filter(None, map(self._with_reply, relevant if has_replies else ()))
        for _ in range(_MOST_REPLIES):
            yield from islice(own, _OWN_FOR_A_REPLY)
            yield from islice((pair for pair in replies if repeats.is_new(pair[-1], is_reply=True)), 1)
        yield from own
        if not self._is_about_the_past:
            yield from map(self._in_context, filter(repeats.is_new, self._about_themselves()))
        yield from map(self._in_context, repeats.held_back)

    def _in_context(self, passage: Passage) -> list[Passage]:
        """A message with the question before it, if it is too short alone, and with its answer, if it asks.

        A long reply is left to `_with_reply`, so that there are only a few.
        """
        before = self._transcript.before(passage) if len(passage.text.split()) <= _BARE_ANSWER_WORDS else None
        question = [self._ending(before)] if before and asks(before.text[-_SHORT_REPLY_CHARS:]) else []
        answer = self._answer(passage) if asks(passage.text) else []
        return [*question, passage, *(p for p in answer if not self._is_reply(p) or len(p.text) <= _SHORT_REPLY_CHARS)]

    def _with_reply(self, passage: Passage) -> list[Passage]:
        """One of the best hits as a message and the reply to it. People often ask with no question mark."""
        scored = self._found.get(self._by_id.get(passage.entry, passage))  # A long reply counts as its first hit.
        if not scored or not (scored.is_exact or scored.relevance >= self._least_for_reply):
            return []
        if not self._is_reply(passage):
            answer = self._answer(passage)
            return [passage, *answer] if asks(passage.text) or any(map(self._is_usable, answer)) else []
        before = self._transcript.before(passage)  # Even a "yes", or the reply would seem to answer another line.
        return [*([self._as_found(before)] if before else []), *self._in_context(passage)]

    def _answer(self, passage: Passage) -> list[Passage]:
        return [self._as_found(answer) for answer in self._transcript.answer(passage)]

    def _ending(self, passage: Passage) -> Passage:
        """The end of a long reply, where its question stands."""
        if len(passage.text) <= _SHORT_REPLY_CHARS or not self._is_reply(passage):
            return self._as_found(passage)
        return passage._replace(text="…" + without_secrets(passage.text)[-_SHORT_REPLY_CHARS:].split(" ", 1)[-1])

    def _about_themselves(self) -> Iterator[Passage]:
        """The person's statements: of those that the search came upon, by turns the nearest and the newest."""
        nearest = [p for p in self._found if p.kind == kinds.MESSAGE.name and self._is_statement(p)]
        personal = [passage for passage in nearest if is_about_oneself(passage.text)]
        newest = sorted(personal, key=_when, reverse=True)
        yield from _distinct([*round_robin([personal, newest]), *nearest[:_NEAREST_STATEMENTS]])
        latest = map(self._as_found, islice(self._transcript.newest_first(), _LATEST_MESSAGES))
        own = (passage for passage in latest if not self._is_reply(passage) and is_about_oneself(passage.text))
        yield from sorted(own, key=lambda passage: not has_name_or_number(passage.text))


class _Repeats:
    """Holds back what says much the same once again, such as a weekly order."""

    def __init__(self) -> None:
        self._passed: set[str] = set()
        self.held_back: list[Passage] = []

    def is_new(self, passage: Passage, *, is_reply: bool = False) -> bool:
        text = passage.text
        near = (other for other in self._passed if _ALIKE < len(other) / len(text) < 1 / _ALIKE)
        if sum(similarity(text, other) > _ALIKE for other in near) < (1 if is_reply else _MOST_ALIKE):
            self._passed.add(text)
            return True
        if not is_reply:
            self.held_back.append(passage)
        return False


def _distinct(passages: Iterable[Passage]) -> list[Passage]:
    """Each wording once, in its first place, and as it was last said. Each "yes" answers a question of its own."""
    newest: dict[object, Passage] = {}
    for passage in passages:
        said = passage if is_filler(passage.text) else (passage.heading, wording_of(passage.text))
        newest[said] = max(newest.get(said, passage), passage, key=_when)
    return list(newest.values())


def _unscored(passage: Passage) -> Hit:
    """The hit for a message that the search did not find."""
    return as_hit(Ranked(0, passage, 0.0, None, False, None, None, None), {})


def _when(passage: Passage) -> tuple[str, str, int]:
    return passage.date or "", passage.path, passage.start_line


def _day_line(passage: Passage) -> str:
    return f"{passage.date or 'Undated'}:"


def _message_line(passage: Passage) -> str:
    return "- " + as_reference(f"{passage.heading or passage.title}: {passage.text}")
