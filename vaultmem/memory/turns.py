"""The operator's daily files of turns. An entry's id comes from its turn, so no turn is stored twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from vaultmem.base.layout import SESSIONS
from vaultmem.base.names import file_name
from vaultmem.base.wording import one_line
from vaultmem.entries.entry import INTERRUPTED, Entry, inline, new_id
from vaultmem.entries.file import Block, EntryFile
from vaultmem.entries.store import EntryStore, in_parts
from vaultmem.writing.change import Change
from vaultmem.writing.likely_secrets import Masker
from vaultmem.writing.workspace import Workspace

PENDING = "pending"
BRANCH_CHARS = 200
ANSWER, REFUSAL = "(answer)", "(refused"
"""How a message begins that was given in a dialog. A refusal goes on with the tool's name."""
PLAN, APPROVED_PLAN = "(plan)", "(approved plan)"

_MESSAGE_CHARS = 1000  # Kept of one message of the user's.
_REPLY_CHARS = 2000  # Kept of one reply.
_MOST_FILES = 20  # Named in one turn.
_FULL_PARTS = 3  # Up to this many messages, or replies, each get the full length. Six would each get half of it.
_MOST_PARTS = 40  # Of more, the middle ones are left out.
_SHORTEST_PART = 200  # Characters that each keeps, however many there are.
_MASKED_CHARS = 20_000  # At each end of a huge text. The middle is never kept, so it is not searched for secrets.


@dataclass
class Turn:
    """A prompt to a coding agent, and all that the agent did for it."""

    uuid: str
    session: str
    time: str
    folder: str
    offset: int
    asked: str
    """Empty if all of it was private."""
    is_command: bool
    typed_meanwhile: list[str] = field(default_factory=list)
    """What the user typed while the agent worked, or gave in its dialogs."""
    replies: list[str] = field(default_factory=list)
    """Each finished reply. There can be several: the end of a background task wakes the agent again."""
    concluded: str = ""
    """The last that the assistant said, in a finished reply or not."""
    is_finished: bool = False
    records: int = 0
    """How many replies and later messages it has, as records. A turn can grow after it was captured."""
    steps: list[str] = field(default_factory=list)
    """What the assistant said and which tools it called. Never what a tool gave back."""
    files: dict[str, bool] = field(default_factory=dict)
    """Each with whether it was changed."""
    private: list[str] = field(default_factory=list)
    """What the user marked as private. It is kept only to mask its repeats."""
    approved_plans: list[str] = field(default_factory=list)
    open_plan: str = ""
    """The last that was proposed, if it was neither approved nor refused."""
    branch: str = ""
    commands: int = 0
    is_interrupted: bool = False
    has_refusal: bool = False
    is_scripted: bool = False
    is_rewound: bool = False

    @property
    def messages(self) -> list[str]:
        """All that the user said."""
        return [self.asked, *self.typed_meanwhile]

    @property
    def plans(self) -> list[str]:
        return [*self.approved_plans, self.open_plan]

    def without_text(self) -> "Turn":
        """Only what tells which turn it is."""
        return Turn(self.uuid, self.session, self.time, self.folder, self.offset, "", self.is_command)


class Extract(NamedTuple):
    """What is kept of a turn."""

    text: str
    offset: int
    records: int
    traits: Mapping[str, Any]
    """Its entry's optional fields, as `SentTurn` names them. In the vault, None removes one."""


class RewindMark(NamedTuple):
    """Whether a turn that may be stored has been taken back."""

    is_rewound: bool


class Draft(NamedTuple):
    """A turn, or a text from another tool, that is about to become an entry."""

    id: str
    time: datetime
    project: str | None
    source: str
    content: Extract | RewindMark | str
    """Its secrets are masked."""


def turn_id(uuid: str) -> str:
    return new_id("turn", uuid)


def learn_secrets(masker: Masker, turn: Turn) -> bool:
    """Have the masker note what a turn hides, and say whether it hides anything."""
    texts = dict.fromkeys([*turn.messages, *turn.plans, *turn.replies, turn.concluded])
    return masker.learn(map(_both_ends, texts), map(_both_ends, turn.private))


def extract_of(masker: Masker, turn: Turn) -> Extract:
    traits = {
        "branch": clipped(masker, turn.branch, BRANCH_CHARS),
        "changed": min(sum(turn.files.values()), _MOST_FILES) if turn.files else None,
        "commands": turn.commands,
        "interrupted": turn.is_interrupted,
        "refused": turn.has_refusal,
        "scripted": turn.is_scripted,
    }
    return Extract(turn_text(masker, turn), turn.offset, turn.records, traits)


def _both_ends(text: str) -> str:
    """The start and the end of a huge text, which hold all that is ever kept of it."""
    return text if len(text) <= 2 * _MASKED_CHARS else f"{text[:_MASKED_CHARS]}\n{text[-_MASKED_CHARS:]}"


def clipped(masker: Masker, text: str, length: int) -> str:
    """A long text's start and end. It is masked first, or a cut could leave half a secret that has no shape."""
    text = masker.mask(_both_ends(text))
    return text if len(text) <= length else f"{text[: length * 2 // 3]} […] {text[-length // 3 :]}"


def _joined(masker: Masker, texts: Iterable[str], length: int) -> str:
    """Several messages or replies. Each is clipped by itself, so that a long one cannot push out another."""
    parts = list(dict.fromkeys(filter(None, texts)))
    if len(parts) > _MOST_PARTS:
        half = _MOST_PARTS // 2
        parts[half:-half] = [f"[… {len(parts) - _MOST_PARTS} more]"]
    if len(parts) > _FULL_PARTS:
        length = max(length * _FULL_PARTS // len(parts), _SHORTEST_PART)
    kept = (clipped(masker, part, length) for part in parts)
    return "\n".join(one_line(part) if part.startswith((ANSWER, REFUSAL)) else part for part in kept)


def turn_text(masker: Masker, turn: Turn, summary: str = "") -> str:
    files = sorted(turn.files, key=lambda file: not turn.files[file])
    replies = [summary] if summary else [*turn.replies, turn.concluded]
    parts = {
        "Asked": _joined(masker, turn.messages, _MESSAGE_CHARS),
        "Concluded": _joined(masker, [*turn.plans, *replies], _REPLY_CHARS) or INTERRUPTED,
        "Files": clipped(masker, ", ".join(files[:_MOST_FILES]), _MESSAGE_CHARS)
        + (f" and {len(files) - _MOST_FILES} more" if files[_MOST_FILES:] else ""),
    }
    return "\n".join(f"**{name}:** {text}" for name, text in parts.items() if text)


def is_untouched(entry: Entry) -> bool:
    return entry.fields.get("digest") == new_id(entry.text)


def rewrite(file: EntryFile, old: Entry, text: str, **fields: object) -> None:
    """Put a better text in an entry's place, unless a person has edited it."""
    if is_untouched(old):
        _put(file, old, text, {**fields, "digest": new_id(text)})


def _put(file: EntryFile, old: Entry, text: str, fields: Mapping[str, object]) -> None:
    """A field that is given as None is removed. An entry that would stay the same is not written anew."""
    if text != old.text or any(old.fields.get(name) != value for name, value in fields.items()):
        block = file.block_of(replace(old, text=text, fields={**old.fields, **fields}))
        file.blocks = [block if known.entry == old else known for known in file.blocks]


class TurnStore:
    """One operator's captured turns."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def unknown(self, times: Mapping[str, datetime]) -> set[str]:
        """Of these ids, the ones that are neither stored nor forgotten."""
        store = EntryStore.of_operator(self._workspace)
        files = self._around(store, times.values()).values()
        return {
            id
            for id in times
            if id not in store.tombstones.ids and not any(f"^{id}".encode() in data for data in files)
        }

    def store(self, change: Change, drafts: Iterable[Draft], *, summarise: bool) -> int:
        """Add the turns that are new, bring up to date those that grew, and say how many were new."""
        by_day: dict[str, dict[str, Draft]] = defaultdict(dict)
        for draft in drafts:
            by_day[f"{draft.time:%Y-%m-%d}"][draft.id] = draft
        return sum(self._store_day(change, day, of_day, summarise) for day, of_day in by_day.items())

    def _store_day(self, change: Change, day: str, drafts: dict[str, Draft], summarise: bool) -> int:
        store = EntryStore.of_operator(self._workspace)
        nearby = self._around(store, [draft.time for draft in drafts.values()])
        for path, data in nearby.items():
            if any(f"^{id}".encode() in data for id in drafts):
                file = store.edit(change, path)
                for old in file.entries:
                    if draft := drafts.pop(old.id, None):
                        _update(change, file, old, draft, summarise)
                store.save(change, file)
        new = [
            _entry(store, change, draft, draft.content, summarise)
            for id, draft in drafts.items()
            if id not in store.tombstones.ids and not isinstance(draft.content, RewindMark)
        ]
        if new:
            path = f"{store.owner}/{SESSIONS}/{day} {file_name(self._workspace.operator)}.md"
            for part, entries in in_parts(self._workspace.tree.root, path, new).items():
                file = store.edit(change, part)
                _add_by_conversation(file, entries)
                store.save(change, file)
        return len(new)

    def _around(self, store: EntryStore, times: Iterable[datetime]) -> dict[str, bytes]:
        """The files of these days, and of those on either side: the vault's time zone may have changed."""
        days = {f"{time + timedelta(days=shift):%Y-%m-%d}" for time in times for shift in (-1, 0, 1)}
        return {
            path: self._workspace.tree.read(path)
            for path in store.paths(SESSIONS)
            if path.rpartition("/")[2][:10] in days
        }


def _add_by_conversation(file: EntryFile, entries: list[Entry]) -> None:
    """Put each turn after the last of its conversation, or else below a new heading.

    The heading holds none of the turn's words, so that forgetting the turn leaves none behind.
    """
    sections: list[list[Block]] = [[]]
    by_conversation: dict[str, list[Block]] = {}
    for block in file.blocks:
        if not block.entry and block.raw.startswith("## "):
            sections.append([])
        sections[-1].append(block)
        if block.entry and len(sections) > 1:
            by_conversation[_conversation_of(block.entry)] = sections[-1]
    for entry in entries:
        conversation = _conversation_of(entry)
        if conversation not in by_conversation:
            client, _, session = conversation.partition(":")
            about = ((entry.time or "")[11:16], entry.project, f"{client} {session[:8]}")
            sections.append([Block(f"## {' · '.join(map(inline, filter(None, about)))}\n", None)])
            by_conversation[conversation] = sections[-1]
        by_conversation[conversation].append(file.block_of(entry))
    file.blocks = [block for section in sections for block in section]


def _conversation_of(entry: Entry) -> str:
    return (entry.field_text("source") or "").partition("/")[0]


def _turn_fields(turn: Extract, summarise: bool) -> dict[str, object]:
    return {"offset": turn.offset, "records": turn.records, "summary": PENDING if summarise else None}


def _update(change: Change, file: EntryFile, old: Entry, draft: Draft, summarise: bool) -> None:
    """Rewrite an entry if its turn has gone on since it was stored, or if its extract would differ today.

    The second is how `capture --all` masks the secrets that were missed when a turn was stored. The traits are set
    even where the text stays. A fork of the session has a copy of the turn, and no say in them.
    """
    turn, seen = draft.content, old.fields.get("records")
    is_same_session = old.field_text("source") == draft.source
    if isinstance(turn, RewindMark) and is_same_session:
        _put(file, old, old.text, {"rewound": turn.is_rewound or None})
    if not isinstance(turn, Extract) or not isinstance(seen, int) or turn.records < seen:
        return
    traits = turn.traits if is_same_session or turn.records > seen else {}
    is_outdated = old.fields.get("summary") in (None, PENDING) and old.text != turn.text
    if is_untouched(old) and (turn.records > seen or is_outdated):
        rewrite(file, old, change.mask(turn.text), **_turn_fields(turn, summarise), **traits)
    else:
        _put(file, old, old.text, traits)


def _entry(store: EntryStore, change: Change, draft: Draft, content: Extract | str, summarise: bool) -> Entry:
    fields: dict[str, Any] = {"id": draft.id, "time": draft.time, "source": draft.source}
    if isinstance(content, str):
        text = content
    else:
        text = change.mask(content.text)
        fields |= {**_turn_fields(content, summarise), **content.traits, "digest": new_id(text), "is_masked": True}
    return replace(store.new_entry(change, text, **fields), project=draft.project)
