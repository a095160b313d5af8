"""Answering from one site's pages and published answers, and from nothing else."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from vaultmem.base import limits
from vaultmem.base.clock import stamp
from vaultmem.base.errors import InvalidInput, ModelUnavailable, NotFound
from vaultmem.base.names import file_name
from vaultmem.base.progress import Progress
from vaultmem.base.results import Hit
from vaultmem.index.labels import RECALLABLE
from vaultmem.memory.desk import Desk
from vaultmem.memory.sites.handoffs import ForgottenOf, hand_off
from vaultmem.models.chat import Chat, bad
from vaultmem.notes.entries.entry import Entry, new_id
from vaultmem.notes.properties import FRONTMATTER
from vaultmem.notes.writing.change import WriteOptions
from vaultmem.search.judge import Judge, Judged
from vaultmem.search.relevance import is_greeting

if TYPE_CHECKING:
    from vaultmem.memory.sites.ingest.run import IngestReport

_DEPTH, _CITATIONS, _FOR_MODEL = 10, 3, 6
_LEEWAY = 0.2
"""Once one passage is sure, others this much less relevant are cited beside it."""
_WEBHOOK_SECONDS = 5.0
_INSTRUCTIONS = (
    "Answer the customer's question from these passages alone, briefly, in the language of the question. "
    'If they do not answer it, decline with null. The shape: {"answer": "... or null", "passages": [n, ...]}'
)


@dataclass(frozen=True)
class Citation:
    path: str
    start_line: int
    end_line: int
    source: str | None


@dataclass(frozen=True)
class Answer:
    answered: bool
    answer: str | None
    citations: tuple[Citation, ...]
    handoff: str | None
    """The note in which the question waits for a person."""
    mode: str
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class SiteParts:
    judge: Callable[[], Judge]
    chat: Chat | None
    webhook: str
    forgotten_of: ForgottenOf
    progress: Progress


class Site:
    def __init__(self, desk: Desk, name: str, parts: SiteParts) -> None:
        self._desk = desk
        self._name = name
        self._parts = parts

    def ingest(
        self, sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any
    ) -> IngestReport:
        """Turn files, folders, URLs and sitemaps into this site's pages. Limits: `max_pages`, `max_bytes`, `rate`."""
        from vaultmem.memory.sites.ingest.run import ingest

        listed = [sources] if isinstance(sources, str | os.PathLike) else sources
        return ingest(self._desk, self._name, listed, self._parts.progress, **options)

    def ask(
        self, question: str, person: str | None = None, conversation: str | None = None, **options: Unpack[WriteOptions]
    ) -> Answer:
        """Answer a customer from a site's own pages, with citations. What they do not answer is handed to a person."""
        if len(question) > limits.QUERY_CHARS:
            raise InvalidInput(f"the question is longer than {limits.QUERY_CHARS:,} characters. Shorten it.")
        folder = f"{self._desk.layout.folders.sites}/{file_name(self._name)}"
        if not (self._desk.tree.root / folder).is_dir():
            raise NotFound(f"there is no site {self._name!r}. Bring its pages in with `vaultmem site ingest`.")
        if is_greeting(question):
            return Answer(False, None, (), None, "none", ())
        judge = self._parts.judge()
        verdict = judge.weigh(question, [judge.everything.having(RECALLABLE)], _DEPTH)
        found, warnings = (
            [judged for judged in verdict.lists[0] if _without_properties(judged.hit.text)],
            list(verdict.warnings),
        )
        if hits := self._sure(found):
            text, cited = self._written(question, hits, warnings)
            if text:
                citations = (Citation(hit.path, hit.start_line, hit.end_line, hit.source) for hit in _one_a_page(cited))
                return Answer(True, text, tuple(citations), None, verdict.mode, tuple(warnings))
        nearest = [hit.path for hit in _one_a_page([judged.hit for judged in found])]
        path, said = self._hand_off(question, person, conversation, nearest, options)
        return Answer(False, None, (), path, verdict.mode, (*warnings, *said))

    def _sure(self, found: list[Judged]) -> list[Hit]:
        """The passage to answer with, then its support. A person's answer to this very question goes first."""
        threshold = self._desk.settings.thresholds.ask
        sure = [judged for judged in found[:_CITATIONS] if judged.relevance >= threshold]
        if not sure:
            return []
        surest = max(sure, key=lambda judged: judged.relevance)
        best = surest if surest.hit.kind == "handoff" else sure[0]
        return [best.hit, *(j.hit for j in found if j is not best and j.relevance >= threshold - _LEEWAY)]

    def _written(self, question: str, hits: list[Hit], warnings: list[str]) -> tuple[str | None, list[Hit]]:
        """If the chat model fails, the best passage answers, as it does with no model."""
        if chat := self._parts.chat:
            given = {str(n): hit for n, hit in enumerate(hits[:_FOR_MODEL], 1)}
            passages = [{"n": int(n), "text": _without_properties(hit.text)} for n, hit in given.items()]
            try:
                reply = chat.reply_object(_INSTRUCTIONS, {"question": question, "passages": passages})
                text, cited = reply.get("answer", False), reply.get("passages")
                if text in (None, "", "null"):
                    return None, []
                if (
                    not isinstance(text, str)
                    or not isinstance(cited, list)
                    or not cited
                    or not {*map(str, cited)} <= given.keys()
                ):
                    raise bad("had no answer with its passages")
                return text.strip(), [given[str(n)] for n in cited]
            except ModelUnavailable as error:
                warnings.append(f"the answer is the best passage, since the chat model failed: {error}")
        return _without_properties(hits[0].text), hits

    def _hand_off(
        self, question: str, person: str | None, conversation: str | None, nearest: list[str], options: WriteOptions
    ) -> tuple[str | None, tuple[str, ...]]:
        desk = self._desk
        with desk.writer.change(**options) as change:
            id = new_id(self._name, desk.operator, change.request_id) if change.request_id else new_id()
            wipes = sorted(self._parts.forgotten_of(person).wipes) if person else []
            about = {"person": person or None, "conversation": conversation or None}
            ask = Entry(
                id,
                change.mask(question),
                stamp(desk.clock.now()),
                desk.operator,
                fields=about | {"after": wipes or None},
            )
            path, novelty = hand_off(desk, change, self._name, ask, nearest)
        if self._parts.webhook and novelty != "stored":
            event = {"site": self._name, "handoff": path, "question": ask.text, **about, "repeat": novelty == "repeat"}
            change.warnings += _call(self._parts.webhook, event | {"nearest": nearest})
        return path, change.receipt(path or "").warnings


def _without_properties(text: str) -> str:
    found = FRONTMATTER.match(text)
    return text[found.end() if found else 0 :].strip()


def _one_a_page(hits: list[Hit]) -> list[Hit]:
    best: dict[str, Hit] = {}
    for hit in hits:
        best.setdefault(hit.path, hit)
    return list(best.values())[:_CITATIONS]


def _call(webhook: str, event: dict[str, Any]) -> list[str]:
    """The address may hold a secret, so no message names it."""
    import json

    import httpx

    try:
        response = httpx.post(
            webhook, content=json.dumps(event), headers={"Content-Type": "application/json"}, timeout=_WEBHOOK_SECONDS
        )
        problem = None if response.is_success else f"answered {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:  # Proxy settings too.
        problem = f"could not be called ({type(error).__name__})"
    return [f"the hand-off is saved, but the webhook {problem}. Check handoffs.webhook."] if problem else []
