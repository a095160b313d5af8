"""From a person's new messages to facts. Only what the person said is evidence."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from vaultmem.base.layout import FACTS, MESSAGES
from vaultmem.memory.desk import Desk
from vaultmem.memory.learning.distill import Writes, seen_by
from vaultmem.memory.learning.material import Piece, evidence_in, items_in, numbered, servable, text_in
from vaultmem.memory.ledger import Ledger
from vaultmem.memory.likeness import adds_nothing, closeness, wording_id
from vaultmem.memory.people.facts import current_facts, with_key
from vaultmem.memory.people.messages import Message, messages_in
from vaultmem.models.chat import Chat, bad
from vaultmem.notes.entries.entry import Entry, new_id
from vaultmem.notes.entries.file import EntryFile
from vaultmem.notes.writing.change import Change

_TASK = (
    "Find lasting facts about the user in these messages. "
    "Only what the user said is evidence; other roles are context. "
    "Leave alone what is known. Where a message changes a known fact, replace that one."
)
_SHAPE = (
    'The shape: {"facts": [{"text": "one short sentence", "key": "a short name or null", "kind": "fact or preference", '
    '"replaces": "the id of a known fact or null", "evidence": [n, ...]}]}. With nothing new, give an empty list.'
)
_KNOWN_FOR_AGENT = 8000


class Claim(NamedTuple):
    text: str
    key: str
    is_preference: bool
    replaces: str
    evidence: list[Entry]


class PersonMessages:
    in_order = True
    """A later message may undo an earlier one."""

    def __init__(self, desk: Desk, person: str) -> None:
        self._desk = desk
        self._person = person
        self._owner = self.ledger().owner

    def ledger(self) -> Ledger:
        return Ledger.of_person(self._desk, self._person)

    def waiting(self) -> list[Entry]:
        """Not the messages behind a forgotten fact. A last reply waits for the answer that gives it a meaning."""
        ledger = self.ledger()
        seen = seen_by([ledger]) | ledger.forgotten.evidence
        entries = servable(self._desk, (m for m in messages_in(ledger, ledger.paths(MESSAGES)) if m.id not in seen))
        while entries and not self._is_theirs(entries[-1]):
            entries.pop()
        return entries

    def _is_theirs(self, entry: Entry) -> bool:
        return isinstance(entry, Message) and entry.is_from(self._person)

    def questions(self) -> str:
        known = json.dumps(self._known("", _KNOWN_FOR_AGENT), ensure_ascii=False)
        saving = f"Save each with `fact set` for the person {json.dumps(self._person, ensure_ascii=False)}"
        return (
            f"{_TASK} {saving}, with its message's id as the source, and the known fact's key or id to "
            f"replace it.\nKnown: {known}"
        )

    def _known(self, about: str, room: int) -> list[dict[str, str | None]]:
        """All current facts while they fit, else those closest to the messages."""
        facts = servable(self._desk, current_facts(self.ledger().read(f"{self._owner}/{FACTS}")))
        known = []
        for fact in sorted(facts, key=lambda fact: (closeness(about, fact.text), fact.time or ""), reverse=True):
            if (room := room - len(fact.text) - 80) < 0:
                break
            known.append({"id": fact.id, "key": fact.key, "since": (fact.time or "")[:10], "text": fact.text})
        return known

    def ask(self, chat: Chat, chunk: list[Piece]) -> Writes:
        known = self._known(" ".join(piece.text for piece in chunk), chat.input_chars // 3)
        messages = [
            row | ({"role": "user"} if self._is_theirs(p.entry) else {})
            for row, p in zip(numbered(chunk), chunk, strict=True)
        ]
        reply = chat.reply_object(f"{_TASK}\n{_SHAPE}", {"known": known, "messages": messages})
        claims = [self._claim(item, chunk) for item in items_in(reply, "facts")]
        if not {claim.replaces for claim in claims} <= {"", *(fact["id"] for fact in known)}:
            raise bad("replaced a fact that it was not given")
        return partial(self._store, [claim for claim in claims if claim.evidence])

    def _claim(self, item: dict[str, Any], chunk: list[Piece]) -> Claim:
        key, replaces = (text_in(item, name, optional=True) for name in ("key", "replaces"))
        evidence = list(filter(self._is_theirs, evidence_in(item, chunk)))
        return Claim(text_in(item, "text"), key, item.get("kind") == "preference", replaces, evidence)

    def _store(self, claims: list[Claim], change: Change) -> Iterator[tuple[str, str]]:
        ledger = self.ledger()
        file = ledger.edit(change, f"{self._owner}/{FACTS}")
        for claim in claims:
            if fact := self._fact(claim, ledger, file, change):
                file.add(fact)
                yield file.path, fact.id
        ledger.save(change, file)

    def _fact(self, claim: Claim, ledger: Ledger, file: EntryFile, change: Change) -> Entry | None:
        """Its id comes from its words: two clones that derive it agree, and a forgotten one is known again."""
        clock, current, key = self._desk.clock, current_facts(file), change.mask(claim.key) or None
        text = change.mask(claim.text, f"{key} is " if key else "")
        named = [fact for fact in current if fact.id == claim.replaces]
        key = next((fact.key for fact in named if fact.key), key)
        old = list({fact.id: fact for fact in named + with_key(current, key)}.values())
        id = wording_id(self._owner, text)
        is_known = any(
            wording_id(self._owner, f.text) == id if f in old else adds_nothing(text, f.text) for f in current
        )
        if is_known or id in ledger.forgotten.ids:
            return None
        said_at = clock.read(claim.evidence[-1].time) or clock.now()
        newer = [fact for fact in old if (clock.read(fact.time) or said_at) > said_at]
        if newer:  # As when an offline clone's message arrives late. No clock decides that, so both stay.
            change.warnings.append(
                f"an older message disagrees with the fact {newer[0].id}. Both stay: settle it with `fact set`."
            )
        cited = [entry.id for entry in claim.evidence]
        return ledger.entry(
            new_id(id, *cited) if any(fact.id == id for fact in file.entries) else id,
            text,
            key=key,
            replaces=[fact.id for fact in old if fact not in newer],
            time=said_at,
            kind="preference" if claim.is_preference else None,
            source=f"message:{','.join(cited)}",
            derived=True,
            evidence=cited,
        )
