"""Facts that a model finds in a person's messages: what it is asked, and how its claims are stored."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from vaultmem.base.clock import Clock
from vaultmem.entries.entry import Entry, new_id
from vaultmem.entries.file import EntryFile
from vaultmem.entries.store import EntryStore
from vaultmem.learning.material import text_in
from vaultmem.memory.forgetting import derived_fact_id
from vaultmem.memory.people.facts import (
    FROM_MESSAGES,
    PREFERENCE,
    WITHDRAWN,
    add_fact,
    current_facts,
    is_pinned,
    pinned_like,
    with_free_key,
)
from vaultmem.models.chat import bad_reply
from vaultmem.notes.similarity import same_wording
from vaultmem.writing.change import Change

TASK = f"""Find lasting facts about the user in these messages, also those that only a story tells.
Only what the user said is evidence; other roles are context. Leave alone what is known.
- `text` is one short sentence that stands alone, in the language in which the user wrote. If they changed their mind \
within these messages, give only what holds at the end.
- `key` names something that has one value at a time, such as `city`. Use a known fact's key for the same thing. What \
one can have several of, such as allergies or children, needs a key for each, such as `allergy-peanuts`, or none.
- `replaces` is the id of a known fact that a later message has changed. Without it both facts stay, even under one \
key. A fact that only adds to another replaces nothing.
- `kind` is `{PREFERENCE}` for how they want to be served, and otherwise `fact`. If a known fact was wrong or has \
ended, and nothing takes its place, say so in `text`, with the kind `{WITHDRAWN}` and that fact's id in `replaces`.
- `pin` only what no reply may ever miss, such as an allergy or another danger. To pin a known fact, repeat it."""
SHAPE = (
    'The shape: {"facts": [{"text": "...", "key": "... or null", "replaces": "an id or null", "kind": "fact", '
    '"pin": false, "evidence": [n, ...]}]}. With nothing new, give an empty list.'
)


class Claim(NamedTuple):
    """A fact that the model proposes, with the messages that it cites."""

    text: str
    key: str
    kind: str | None
    pin: bool
    replaces: str
    evidence: list[Entry]


def claim_in(item: dict[str, Any], evidence: list[Entry], known_ids: Collection[str]) -> Claim:
    """One item of a model's reply. Raises BadReply."""
    key, replaces = (text_in(item, name, optional=True) for name in ("key", "replaces"))
    kind = item["kind"] if item.get("kind") in (PREFERENCE, WITHDRAWN) else None
    if (replaces or kind == WITHDRAWN) and replaces not in known_ids:
        raise bad_reply("replaced a fact that it was not given")
    return Claim(text_in(item, "text"), key, kind, item.get("pin") in (True, "true"), replaces, evidence)


def store_claim(claim: Claim, store: EntryStore, file: EntryFile, change: Change, clock: Clock) -> Entry | None:
    """Add a claim to the file of facts. None if it changes nothing, or was forgotten."""
    current = current_facts(file)
    said_at = clock.read(claim.evidence[-1].time) or clock.now()
    cited = [entry.id for entry in claim.evidence]
    fact = store.new_entry(
        change,
        claim.text,
        key=claim.key,
        time=said_at,
        kind=claim.kind,
        source=FROM_MESSAGES + ",".join(cited),
        pinned=claim.pin or None,
        derived=True,
        evidence=cited,
    )
    id = derived_fact_id(store.owner, fact.text)
    same = [known for known in current if claim.kind != WITHDRAWN and same_wording(fact.text, known.text)]
    named = [known for known in current if known.id == claim.replaces and known not in same]
    is_known = same and not named and (not claim.pin or any(map(is_pinned, same)))
    if is_known or id in store.tombstones.ids:
        return None
    while any(entry.id == id for entry in file.entries):
        id = new_id(id, *cited)
    newer = [known for known in named if (clock.read(known.time) or said_at) > said_at]
    if newer:  # As when an offline clone's message arrives late. No clock decides that, so both stay.
        change.warnings.append(
            f"an older message disagrees with the fact {newer[0].id}. Both stay: settle it with `fact set`."
        )
    old = [known for known in named + same if known not in newer]
    if claim.kind == WITHDRAWN and not old:
        return None
    fact = replace(pinned_like(fact, named + same), id=id, replaces=tuple(known.id for known in old))
    if key := next((known.key for known in named + same if known.key), None):
        return add_fact(change, file, replace(fact, key=key))
    return add_fact(change, file, with_free_key(change, file, fact))
