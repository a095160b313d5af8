"""Finding the passages that may answer a question, and judging how surely each one does.

A search proposes passages. The embedder finds the closest sentences or rows of each, and the cross-encoder reranks the
best of those. features.py turns what they found into a relevance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mean

from vaultmem.answers.features import (
    Features,
    features_of,
    gives_detail,
    gives_price,
    named_share,
    subject_of,
    with_typos_corrected,
)
from vaultmem.answers.pieces import Piece, pieces_of, topic_of
from vaultmem.answers.questions import Question, spelt_out
from vaultmem.base import kinds
from vaultmem.base.errors import ModelUnavailable
from vaultmem.entries.handoff import HandoffNote
from vaultmem.handoffs.published import changed_pages
from vaultmem.index.passage import Passage
from vaultmem.models.reranker import Reranker
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import same_wording
from vaultmem.prompts.budget import pack
from vaultmem.search.conversation import refers_back
from vaultmem.search.reranking import ready_reranker
from vaultmem.search.scorer import RelevanceScorer, ScoredHit
from vaultmem.writing.workspace import Workspace

INSTRUCTIONS_NOTE = "_instructions.md"
"""Beside a site's pages. It is never given as an answer."""

_SEARCH_DEPTH = 20  # Passages.
_COMPARED_CHARS = 4000  # Of the passages whose pieces are embedded.
_MOST_RERANKED = 3  # Passages.
_RERANKED_CHARS = 300  # Of each.

# A finding's score is the closeness of its best piece, plus these. Round numbers, set by hand on the sets of `ask`.
_COSINE_WEIGHT = 0.6
_COVERAGE_WEIGHT = 0.3
_FUSED_SCORE_WEIGHT = 0.5
_LOGIT_WEIGHT = 1 / 30
_HIGHEST_FUSED_SCORE = 0.5  # Above this is only the bonus of an exact match.
_RERANK_RANGE = 0.25  # A passage whose score is further than this behind the best is not reranked.
_RIVAL_PAGES = 3  # The margin is taken over their mean score.
_USUAL_SCORE = 0.4  # Stands in for the rivals that a small site lacks.

# In closeness, and likewise set by hand.
_SUBJECT_BONUS = 0.3  # For a piece that names the question's whole subject.
_PRICE_BONUS = 0.15  # For a piece with a price, if one is asked for.
_DETAIL_CLOSENESS = 0.7  # Of a piece that holds the very address or number that is asked for.

# Searched with earlier messages, the old answer always looks good. So it must match the new words too.
_LEAST_OWN_CLOSENESS = 0.33
_SHORTFALL_PENALTY = 15.0  # Log odds for each unit of closeness below that.
_LEAST_OWN_COVERAGE = 0.4  # Of the new words, where they do not refer back.
_FOLLOW_UP_BIAS = 0.2  # How much more relevant a follow-up must be alone, to be taken as a new question.


@dataclass(frozen=True)
class Finding:
    scored: ScoredHit
    pieces: Sequence[Piece]
    closeness: Sequence[float]
    """Of each piece to the question. Without an embedder, by their words."""
    score: float
    """It orders the findings of one question."""
    relevance: float
    best_closeness: tuple[float, float] = (0.0, 0.0)
    """The closest piece's closeness to the question with any earlier messages, and to the question alone."""
    features: Features | None = None
    """What its relevance was computed from, if the reranker ran."""

    @property
    def passage(self) -> Passage:
        return self.scored.ranked.passage

    @property
    def is_published(self) -> bool:
        return self.passage.kind == kinds.HANDOFF.name

    @property
    def best(self) -> int:
        """The place of the closest piece."""
        return max(range(len(self.pieces)), key=self.closeness.__getitem__)

    def window(self, chars: int) -> list[int]:
        """The places of the closest row or item, or else of the closest sentences within `chars`."""
        if self.pieces[self.best].kind != "sentence":
            return [self.best]
        places = [at for at, piece in enumerate(self.pieces) if piece.kind == "sentence"]
        places.sort(key=lambda at: -self.closeness[at])
        texts = [self.pieces[at].text for at in places]
        return sorted(places[at] for at in pack(texts, max(chars, len(texts[0])), margin=0))


class Judge:
    """Judges the questions of one message. `mode`, `warnings` and `has_reranked` then say how that went."""

    def __init__(self, workspace: Workspace, scorer: RelevanceScorer) -> None:
        self._workspace = workspace
        self._scorer = scorer
        self.mode = "none"
        self.warnings: list[str] = []
        self.has_reranked = False
        self.has_withheld = False
        """Whether a published answer that came near was left out, since a page that it rests on has changed."""
        self._reranker: Reranker | None = None
        if workspace.machine.reranker.enabled:
            try:
                self._reranker = ready_reranker(workspace.machine.reranker)
            except ModelUnavailable as error:
                self._drop_reranker(str(error))

    def find(self, question: Question) -> list[Finding]:
        """Best first. A question is searched with the earlier messages if it is worded so, or finds nothing alone."""
        needs_context = question.is_follow_up and not subject_of(question.alone)
        alone = [] if needs_context else self._find(question.alone)
        is_sure = _relevance(alone) >= self._workspace.settings.thresholds.ask
        if not question.earlier or (is_sure and not question.is_follow_up):
            return alone
        in_context = self._find(question.in_context, question.alone)
        if question.is_follow_up:
            is_better = _relevance(in_context) + _FOLLOW_UP_BIAS > _relevance(alone)
        else:
            is_related = refers_back(question.text) or _shares_words(alone, in_context)
            is_better = is_related and _relevance(in_context) > _relevance(alone)
        first, second = (in_context, alone) if is_better else (alone, in_context)
        if not self._workspace.machine.chat.is_set:
            return first
        return [*first, *(replace(finding, relevance=0.0) for finding in second)]  # The model may see it otherwise.

    def _find(self, text: str, new_words: str = "") -> list[Finding]:
        """`new_words` are the end of the text, if it starts with earlier messages."""
        results = self._scorer.score(text, [self._scorer.everything.servable()], _SEARCH_DEPTH)
        self.mode = results.mode
        self.warnings += results.warnings
        hits = [hit for at, hit in enumerate(results.lists[0]) if self._may_answer(hit, is_near=at < _MOST_RERANKED)]
        found = _first_findings(hits)
        asked = text
        if found:
            forms, held = found[0].scored.forms, " ".join(each.passage.in_context for each in found)
            text, new_words = with_typos_corrected(text, forms, held), with_typos_corrected(new_words, forms, held)
        compared = self._compared(found, text, new_words) if results.mode != "keyword" else []
        if compared and self._reranker:
            try:
                return _with_published_first(self._reranked(self._reranker, compared, text, new_words), asked)
            except ModelUnavailable as error:
                self._drop_reranker(str(error))
        elif found and self._reranker:
            self._drop_reranker("it needs the embedding model.")
        # The search's own order and relevance decide.
        return _with_published_first(compared or [_by_words(each, new_words or text) for each in found], asked)

    def _compared(self, found: list[Finding], text: str, new_words: str) -> list[Finding]:
        """With the closeness of each piece. Nothing if the embedder fails."""
        texts = [_for_embedder(each.passage, piece) for each in found for piece in each.pieces]
        to_whole = self._scorer.closeness(text, texts)
        to_new = self._scorer.closeness(new_words, texts) if new_words else to_whole
        if not to_whole or not to_new:
            return []
        pairs = zip(to_whole, to_new, strict=True)
        compared = []
        for each in found:
            own = [
                (_DETAIL_CLOSENESS, _DETAIL_CLOSENESS) if gives_detail(new_words or text, piece.text) else pair
                for piece, pair in zip(each.pieces, islice(pairs, len(each.pieces)), strict=True)
            ]
            closeness = [
                mean(pair) + _wording_bonus(new_words or text, each.passage, piece)
                for pair, piece in zip(own, each.pieces, strict=True)
            ]
            compared.append(replace(each, closeness=closeness, best_closeness=own[closeness.index(max(closeness))]))
        return compared

    def _reranked(self, reranker: Reranker, found: list[Finding], text: str, new_words: str) -> list[Finding]:
        """Order the findings, and give each its relevance. Raises ModelUnavailable."""
        found = sorted((replace(each, score=_score(each)) for each in found), key=lambda each: -each.score)
        to_rerank = [each for each in found[:_MOST_RERANKED] if each.score >= found[0].score - _RERANK_RANGE]
        logits = reranker.scores([(text, _for_reranker(each)) for each in to_rerank])
        self.has_reranked = True
        judged = []
        for at, each in enumerate(found):
            logit = logits[at] if at < len(logits) else None
            features = _features(each, logit, found, new_words or text)
            odds = features.log_odds
            if new_words:
                odds -= _SHORTFALL_PENALTY * max(_LEAST_OWN_CLOSENESS - each.best_closeness[1], 0)
            score = each.score + (min(logits) if logit is None else logit) * _LOGIT_WEIGHT
            judged.append(replace(each, score=score, relevance=1 / (1 + math.exp(-odds)), features=features))
        return sorted(judged, key=lambda each: -each.score)

    def _may_answer(self, hit: ScoredHit, *, is_near: bool) -> bool:
        passage, tree = hit.ranked.passage, self._workspace.tree
        if passage.kind != kinds.HANDOFF.name:
            return not passage.path.endswith(f"/{INSTRUCTIONS_NOTE}")
        notes = Reader(tree).each([passage.path])
        changed = [page for note in notes for page in changed_pages(tree, HandoffNote(note, tree.layout))]
        if changed and is_near:
            self.has_withheld = True
            self.warnings.append(
                f"the published answer in {passage.path} is withheld, since {changed[0]} has changed. "
                "Check it, and publish it again with `vaultmem handoff answer`."
            )
        return not changed

    def _drop_reranker(self, why: str) -> None:
        self._reranker = None
        self.warnings.append(f"the reranker did not run, so the search alone judged: {why}")


def _with_published_first(found: list[Finding], asked: str) -> list[Finding]:
    """A person's answer to this very question goes first. So does one that is the most relevant of all."""
    found = [replace(each, relevance=1.0) if _answers_the_same(each, asked) else each for each in found]
    surest = max(found, key=lambda each: each.relevance, default=None)
    if surest and surest.is_published:
        return [surest, *(each for each in found if each is not surest)]
    return found


def _answers_the_same(finding: Finding, asked: str) -> bool:
    return finding.is_published and same_wording(spelt_out(finding.passage.heading), asked)


def _first_findings(hits: list[ScoredHit]) -> list[Finding]:
    """Many short passages or a few long ones, since comparing costs by the character."""
    found, room = [], _COMPARED_CHARS
    for hit in hits:
        if room > 0 and (pieces := pieces_of(hit.ranked.passage)):
            found.append(Finding(hit, pieces, [], hit.relevance, hit.relevance))
            room -= sum(len(piece.text) for piece in pieces)
    return found


def _features(finding: Finding, logit: float | None, found: list[Finding], asked: str) -> Features:
    """Its rivals are other pages, since a page's sections share a subject. A site of one page has only those."""
    own = finding.passage
    pages = [each.score for each in found if each.passage.path != own.path]
    sections = [each.score for each in found if each.passage.path == own.path and each.passage.heading != own.heading]
    margin = finding.score - mean([*pages, *sections, *[_USUAL_SCORE] * _RIVAL_PAGES][:_RIVAL_PAGES])
    text = f"{own.in_context} {finding.pieces[finding.best].for_model}"
    return features_of(asked, text, logit, finding.best_closeness[0], margin)


def _score(finding: Finding) -> float:
    hit = finding.scored
    of_search = (
        _COSINE_WEIGHT * (hit.meaning or 0.0)
        + _COVERAGE_WEIGHT * hit.words
        + _FUSED_SCORE_WEIGHT * min(hit.ranked.score, _HIGHEST_FUSED_SCORE)
    )
    return max(finding.closeness) + of_search


def _relevance(found: list[Finding]) -> float:
    return found[0].relevance if found else 0.0


def _shares_words(alone: list[Finding], in_context: list[Finding]) -> bool:
    """Whether the page that the earlier messages lead to holds much of the new one's words."""
    pages = [each.passage.path for each in in_context[:1]]
    return any(each.passage.path in pages and each.scored.words >= _LEAST_OWN_COVERAGE for each in alone)


def _by_words(finding: Finding, text: str) -> Finding:
    return replace(finding, closeness=[named_share(text, piece.for_model) for piece in finding.pieces])


def _wording_bonus(asked: str, passage: Passage, piece: Piece) -> float:
    """What a piece gains by naming the question's subject, and by holding a price if one is asked for."""
    return _SUBJECT_BONUS * named_share(asked, _for_embedder(passage, piece)) + _PRICE_BONUS * gives_price(
        asked, piece.text
    )


def _for_embedder(passage: Passage, piece: Piece) -> str:
    return f"{topic_of(passage)}: {piece.for_model}"


def _for_reranker(finding: Finding) -> str:
    pieces = (finding.pieces[at].for_model for at in finding.window(_RERANKED_CHARS))
    return f"{topic_of(finding.passage)}\n{' '.join(pieces)}"
