"""What the index keeps of captured turns, besides their passages: each whole, and the clues by which it is found."""

import json
from typing import NamedTuple

from vaultmem.base.encoding import without_surrogates
from vaultmem.entries.entry import Entry
from vaultmem.entries.turn import StoredTurn, tickets_in
from vaultmem.index.labels import label
from vaultmem.index.terms import terms

OPERATOR = "operator:"
"""How the label begins that says whose turn it is."""
_SHARED_BRANCHES = ("main", "master", "trunk", "develop", "dev", "")
_ROUTINE_REPLY_CHARS = 300
_MOST_CLUES = 20  # Of each sort, for one turn.


class TurnRow(NamedTuple):
    id: str
    session: str
    time: float
    order: str | None
    """The terms of its prompt, if that was a short order which changed no file and got a short reply."""
    terms: str
    """Each of its terms, once."""
    entry: str
    """As JSON."""

    @classmethod
    def of(cls, turn: StoredTurn) -> "TurnRow":
        is_slight = not (turn.changed or turn.is_notable) and len(turn.concluded) <= _ROUTINE_REPLY_CHARS
        order = " ".join(terms(without_surrogates(turn.asked))) if turn.is_short_order and is_slight else None
        own_terms = " ".join(dict.fromkeys(terms(without_surrogates(turn.entry.text))))
        return cls(turn.id, without_surrogates(turn.session), turn.time, order, own_terms, json.dumps(vars(turn.entry)))


def turn_from(stored: str) -> StoredTurn:
    return StoredTurn(Entry(**json.loads(stored)))


def clue_labels(text: str, branch: str) -> list[str]:
    """The tickets that a text or its branch names, and that branch unless everyone works on it."""
    tickets = [*tickets_in(branch.upper()), *tickets_in(text)][:_MOST_CLUES]
    branches = [] if branch in _SHARED_BRANCHES else [label("branch", branch)]
    return list(dict.fromkeys([*(label("ticket", ticket) for ticket in tickets), *branches]))


def operator_label(operator: str) -> str:
    return label(OPERATOR.rstrip(":"), operator)


def replaces_label(word: str) -> str:
    return label("replaces", word)


def turn_labels(turn: StoredTurn) -> list[str]:
    clues = clue_labels(f"{turn.asked}\n{turn.concluded}", turn.entry.field_text("branch") or "")
    return [
        *clues,
        operator_label(turn.entry.operator or ""),
        *map(replaces_label, sorted(turn.reverted_commits.union(*turn.replaced))[:_MOST_CLUES]),
    ]
