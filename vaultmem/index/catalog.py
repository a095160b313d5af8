"""Which version of each note is indexed, its passages, and which of them still want a vector."""

import json
import random
import sys
from collections.abc import Container, Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base import kinds
from vaultmem.base.layout import TOMBSTONES
from vaultmem.base.names import caseless
from vaultmem.base.results import Skipped
from vaultmem.base.scopes import Scopes, names_of
from vaultmem.index.database import IN_LIST, Database
from vaultmem.index.labels import day_number
from vaultmem.index.passage import Passage
from vaultmem.index.profile import Profile, Summary
from vaultmem.index.records import NO_VECTOR, Document, Record
from vaultmem.notes.tasks import Checkbox

NOTE_SHIFT = 24
"""A passage's id is its note's id shifted by this, plus its place in the note. So neighbours differ by one."""
PASSAGES, NOTES, TAILS = "passages", "notes", "tails"
"""The parts that a fresh document may belong to. A tail is what was appended to a note."""

_SCHEMA = """
create table if not exists notes (
    id integer primary key autoincrement, path blob unique, stamp text, version text, scope text,
    passages integer default 0, skipped text, warning text, name text, profile text, size integer);
create index if not exists by_name on notes (name);
create table if not exists predecessors (name text, note integer, primary key (name, note)) without rowid;
create index if not exists by_successor on predecessors (note);
create table if not exists links (name text, note integer, primary key (name, note)) without rowid;
create index if not exists by_source on links (note);
create table if not exists summaries (note integer primary key, path, title, kind, date, details);
create index if not exists by_kind on summaries (kind);
create table if not exists checkboxes (note integer primary key, lines);
create table if not exists expiring (note integer primary key, day text);
create index if not exists by_day on expiring (day);
create index if not exists unfinished on notes (path) where stamp is null;
create index if not exists troubled on notes (path) where skipped is not null or warning is not null;
create table if not exists passages (
    id integer primary key, key integer,
    path, title, kind, heading, start_line, end_line, lead, text, date, entry, source, header);
create index if not exists by_key on passages (key);
create index if not exists by_entry on passages (entry) where entry is not null;
create table if not exists turns (passage integer primary key, id, session, time, short_order, terms, entry);
create index if not exists by_session on turns (session);
create index if not exists by_time on turns (time, session, short_order);
create table if not exists fresh (row integer primary key autoincrement, part text, note integer, document text);
create table if not exists stale (note integer primary key);
create table if not exists wanted (
    id integer primary key, key integer, scope text, checked integer, revision integer, worth integer);
create index if not exists unchecked on wanted (id) where not checked;
create index if not exists by_scope on wanted (scope, revision);
create index if not exists best on wanted (worth, revision);
"""
_COLUMNS = "path, title, kind, heading, start_line, end_line, lead, text, date, entry, source, header"
_NOTE_WORTH = 10**8  # Above any day's number.
_FIRST_KINDS = {"lesson": _NOTE_WORTH + 2, "decision": _NOTE_WORTH + 1, "standard": _NOTE_WORTH + 1}
_PREFERRED_WORTH = _NOTE_WORTH // 2
_OF_THE_PAST = (*(kind.name for kind in kinds.OF_THE_PAST), "commit")
_IN_SCOPES = "(?1 = '' or in_scopes(scope, ?1))"
_WITH_NOTE = f"join notes on notes.id = passages.id >> {NOTE_SHIFT}"


class Indexed(NamedTuple):
    stamp: str | None
    """None while the note is being indexed. A run that is killed then leaves it so, and the next redoes it."""
    version: str | None
    size: int
    passages: int


def _packed(path: str) -> bytes:
    return path.encode(errors="surrogatepass")  # A name that is no Unicode is listed too, as skipped.


def _unpacked(path: bytes) -> str:
    return path.decode(errors="surrogatepass")


def first_of(passage: int) -> int:
    """The id of the first passage of the same note."""
    return passage >> NOTE_SHIFT << NOTE_SHIFT


def _name_of(path: str) -> str:
    return caseless(path.rpartition("/")[2]).removesuffix(".md")


class Catalog:
    """The SQLite part of one generation of the index."""

    def __init__(self, file: Path, idle: list[Database] | None = None) -> None:
        """With `idle`, it is a snapshot. That list has the connections that earlier snapshots have given back."""
        self._file = file
        self._is_snapshot = idle is not None
        self._idle = [] if idle is None else idle
        self._db = self._idle.pop() if self._idle else _connect(file)
        self.fact, self.set_fact = self._db.fact, self._db.set_fact
        if self._is_snapshot:
            self._db.rows("begin; select count(*) from facts")

    def close(self) -> None:
        if self._is_snapshot:
            self._db.rows("rollback")
            self._idle.append(self._db)
            return
        while self._idle:
            self._idle.pop().close()
        self._db.close()

    def snapshot(self) -> "Catalog":
        """The catalog as it is now, whatever is written later. Close it afterwards."""
        return Catalog(self._file, self._idle)

    def transaction(self) -> AbstractContextManager[object]:
        return self._db

    def _add_to_fact(self, name: str, amount: int) -> int:
        total: int = (self.fact(name) or 0) + amount
        self.set_fact(name, total)
        return total

    def indexed(self, under: Iterable[str]) -> dict[str, Indexed]:
        rows = self._notes_under(under, "path, stamp, version, size, passages")
        return {_unpacked(row[0]): Indexed(*row[1:]) for row in rows}

    def stamps(self, under: Iterable[str]) -> dict[str, str | None]:
        return {_unpacked(path): stamp for path, stamp in self._notes_under(under, "path, stamp")}

    def _notes_under(self, under: Iterable[str], columns: str) -> list[Any]:
        select, rows = f"select {columns} from notes", []
        for path in map(_packed, under):
            where = " where path = ?1 or (path > ?2 and path < ?3)"
            rows += self._db.rows(select + where, path, path + b"/", path + b"0") if path else self._db.rows(select)
        return rows

    def unfinished(self) -> list[str]:
        return [_unpacked(path) for (path,) in self._db.rows("select path from notes where stamp is null")]

    def expired(self, today: str) -> list[str]:
        """The notes whose last day has passed since they were indexed."""
        sql = "select path from expiring join notes on id = note where day < ?"
        return [_unpacked(path) for (path,) in self._db.rows(sql, today)]

    def restamp(self, stamps: dict[str, str]) -> None:
        with self._db:
            self._db.executemany(
                "update notes set stamp = ? where path = ?", [(s, _packed(p)) for p, s in stamps.items()]
            )

    def begin(self, paths: Iterable[str]) -> dict[str, int]:
        """Mark notes as unfinished, and give their ids."""
        sql = "insert into notes (path) values (?) on conflict do update set stamp = null, version = null returning id"
        with self._db:
            ids = {path: self._db.rows(sql, _packed(path))[0][0] for path in paths}
        return ids  # noqa: RET504  # To mypy, a transaction may swallow an error.

    def finish(self, states: dict[int, tuple[str, str]]) -> None:
        """Give notes that were stored unfinished their stamps and versions."""
        rows = [(*state, note) for note, state in states.items()]
        self._db.executemany("update notes set stamp = ?, version = ? where id = ?", rows)

    def store(self, notes: Iterable[int], records: dict[int, Record], *, is_finished: bool = True) -> None:
        """Put the records in the place of what these notes held, or after it if they were appended."""
        with self._db:
            revision = self._add_to_fact("revision", 1)
            old = [self._drop(note) for note in notes if not (note in records and records[note].follows)]
            for note, record in records.items():
                self._insert(note, record, revision, is_finished)
            new_notes = sum(bool(record.passages) for record in records.values() if not record.follows)
            old_keys = list(chain(*old))
            new_keys = [key for record in records.values() for key in record.keys]
            self._add_to_fact(NOTES, new_notes - sum(map(bool, old)))
            self._add_to_fact(PASSAGES, len(new_keys) - len(old_keys))
            self._add_to_fact("dropped", len(set(old_keys).difference(new_keys)))

    def _drop(self, note: int) -> list[int]:
        ((count,),) = self._db.rows("delete from notes where id = ? returning passages", note)
        self._db.rows("delete from expiring where note = ?", note)
        if not count:
            return []
        for table in ("predecessors", "links", "summaries", "checkboxes"):
            self._db.rows(f"delete from {table} where note = ?", note)
        ids = note << NOTE_SHIFT, (note << NOTE_SHIFT) + count
        self._db.rows("delete from wanted where id between ? and ?", *ids)
        self._db.rows("delete from turns where passage between ? and ?", *ids)
        return [key for (key,) in self._db.rows("delete from passages where id between ? and ? returning key", *ids)]

    def _insert(self, note: int, record: Record, revision: int, is_finished: bool) -> None:
        count = record.follows + len(record.passages)
        stamp, version = (record.stamp, record.version) if is_finished else (None, None)
        state = stamp, version, record.scope, count, record.skipped, record.warning
        profile = (_name_of(record.path), record.profile.to_json()) if record.profile else (None, None)
        sql = "replace into notes values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.rows(sql, note, _packed(record.path), *state, *profile, record.size)
        for target in record.profile.predecessors if record.profile else ():
            self._db.rows("replace into predecessors values (?, ?)", _name_of(target), note)
        links = [(_name_of(target), note) for target in record.profile.links] if record.profile else []
        self._db.executemany("replace into links values (?, ?)", links)
        if record.summary and record.passages:
            self._db.rows("insert into summaries values (?, ?, ?, ?, ?, ?)", note, *record.summary)
        if record.expires:
            self._db.rows("replace into expiring values (?, ?)", note, record.expires)
        if record.checkboxes:
            self._db.rows("insert into checkboxes values (?, ?)", note, json.dumps(record.checkboxes))
        first = (note << NOTE_SHIFT) + record.follows
        rows = [(first + at, record.keys[at], *passage) for at, (passage, _) in enumerate(record.passages)]
        self._db.executemany("insert into passages values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        turns = [(first + at, *turn) for at, turn in record.turns.items()]
        self._db.executemany("insert into turns values (?, ?, ?, ?, ?, ?, ?)", turns)
        of_passages = zip(rows, record.passages, strict=True)
        wanted = [
            (*row[:2], record.scope, revision, _worth(passage.kind, passage.date))
            for row, (passage, _) in of_passages
            if row[1] != NO_VECTOR
        ]
        self._db.executemany("insert into wanted values (?, ?, ?, 0, ?, ?)", wanted)

    def add_fresh(self, part: str, documents: Iterable[Document]) -> None:
        """Keep documents that tantivy does not hold yet."""
        rows = [(part, document.note, json.dumps(document)) for document in documents]
        self._db.executemany("insert into fresh values (null, ?, ?, ?)", rows)

    def mark_stale(self, note: int) -> None:
        """What tantivy holds of this note no longer counts, and nor do its fresh documents."""
        self._db.rows("replace into stale values (?); delete from fresh where note = ?", note, note)

    def stale_notes(self) -> set[int]:
        return {note for (note,) in self._db.rows("select note from stale")}

    def fresh_parts(self) -> dict[int, str]:
        """The part of each fresh document, by its row."""
        return dict(self._db.rows("select row, part from fresh order by row"))

    def fresh_documents(self, rows: Iterable[int]) -> dict[int, tuple[str, Document]]:
        sql = f"select row, part, document from fresh where row {IN_LIST} order by row"
        found = self._db.rows(sql, json.dumps(list(rows)))
        return {row: (part, Document(*json.loads(document))) for row, part, document in found}

    def count_fresh(self) -> int:
        return int(self._db.rows("select (select count(*) from fresh) + (select count(*) from stale)")[0][0])

    def clear_fresh(self) -> None:
        """Record a commit to tantivy, which now holds every document."""
        with self._db:
            self._db.rows("delete from fresh; delete from stale")
            self.set_fact("committing", 0)
            self._add_to_fact("commits", 1)
            self._add_to_fact("revision", 1)

    def passages_of(self, note: int) -> list[Passage]:
        sql = f"select {_COLUMNS} from passages where id >= ? and id < ? order by id"
        return [Passage(*row) for row in self._db.rows(sql, note << NOTE_SHIFT, note + 1 << NOTE_SHIFT)]

    def entries_under(self, folder: str) -> list[tuple[str, str]]:
        """The path and the id of each entry in a folder."""
        sql = f"""select distinct passages.path, entry from notes cross join passages
            on passages.id between notes.id << {NOTE_SHIFT} and (notes.id << {NOTE_SHIFT}) + notes.passages
            where notes.path > ? and notes.path < ? and entry is not null"""
        return self._db.rows(sql, _packed(f"{folder}/"), _packed(f"{folder}0"))

    def paths_with_entry(self, id: str) -> list[str]:
        return [path for (path,) in self._db.rows("select distinct path from passages where entry = ?", id)]

    def passages(self, ids: Iterable[int]) -> dict[int, Passage]:
        rows = self._db.rows(f"select id, {_COLUMNS} from passages where id {IN_LIST}", json.dumps(list(ids)))
        return {row[0]: Passage(*row[1:]) for row in rows}

    def turns_of(self, session: str) -> list[tuple[str, str]]:
        """The id and the entry of each turn of a session that may be served, as they were written."""
        return self._db.rows("select id, entry from turns where session = ? order by time, passage", session)

    def session_of(self, turn: str) -> str:
        sql = "select session from passages join turns on passage = passages.id where passages.entry = ?"
        return next((session for (session,) in self._db.rows(sql, turn)), "")

    def newest_sessions(self, passages: Iterable[int], limit: int) -> list[str]:
        """Those of the turns that begin with one of these passages."""
        sql = f"select session from turns where passage {IN_LIST} group by session order by max(time) desc limit ?"
        return [session for (session,) in self._db.rows(sql, json.dumps(list(passages)), limit)]

    def newest_terms(self, limit: int) -> list[tuple[str, str]]:
        """The session and the terms of each turn."""
        return self._db.rows("select session, terms from turns order by time desc limit ?", limit)

    def newest_orders(self, limit: int) -> list[tuple[str, str]]:
        """The session and the terms of each short order."""
        sql = "select session, short_order from turns where short_order is not null order by time desc limit ?"
        return self._db.rows(sql, limit)

    def versions_of(self, kinds: Iterable[str]) -> list[tuple[bytes, str]]:
        """The path and the version of each note of these kinds."""
        sql = f"select notes.path, version from summaries join notes on id = note where kind {IN_LIST} order by id"
        return self._db.rows(sql, json.dumps(list(kinds)))

    def profiles(self, notes: Iterable[int]) -> dict[int, Profile]:
        """A file of entries has none."""
        sql = f"select id, profile from notes where profile is not null and id {IN_LIST}"
        return {id: Profile.from_json(text) for id, text in self._db.rows(sql, json.dumps(list(notes)))}

    def summaries(self, notes: Iterable[int]) -> dict[int, Summary]:
        rows = self._db.rows(f"select * from summaries where note {IN_LIST}", json.dumps(list(notes)))
        return {row[0]: Summary(*row[1:]) for row in rows}

    def checkboxes(self, notes: Iterable[int]) -> dict[int, list[Checkbox]]:
        rows = self._db.rows(f"select * from checkboxes where note {IN_LIST}", json.dumps(list(notes)))
        return {note: [Checkbox(*box) for box in json.loads(lines)] for note, lines in rows}

    def linking_to(self, paths: Iterable[str]) -> list[int]:
        """The notes with a link that could mean one of these."""
        names = json.dumps([_name_of(path) for path in paths])
        return [note for (note,) in self._db.rows(f"select distinct note from links where name {IN_LIST}", names)]

    def claimed_as_superseded(self) -> list[int]:
        """The notes that another's `supersedes` could mean."""
        return [note for (note,) in self._db.rows("select distinct id from predecessors join notes using (name)")]

    def named(self, targets: Iterable[str]) -> dict[str, int]:
        """The path and id of each note that a link to one of these targets could mean."""
        names = json.dumps([_name_of(target) for target in targets])
        return {
            _unpacked(path): id for path, id in self._db.rows(f"select path, id from notes where name {IN_LIST}", names)
        }

    def ids_in(self, folder: str) -> dict[str, int]:
        """Each note's, by its path. `folder` is "" or ends in a slash."""
        sql = "select path, id from notes where path >= ? and path < ?"
        return {_unpacked(path): id for path, id in self._db.rows(sql, _packed(folder), _packed(folder) + b"\xff")}

    def claiming_to_supersede(self, paths: Iterable[str]) -> list[int]:
        """The notes whose `supersedes` could mean one of these."""
        names = json.dumps([_name_of(path) for path in paths])
        return [note for (note,) in self._db.rows(f"select note from predecessors where name {IN_LIST}", names)]

    def holders(self, keys: Iterable[int]) -> list[tuple[int, int]]:
        """The id and key of each passage with one of these keys."""
        return self._db.rows(f"select id, key from passages where key {IN_LIST}", json.dumps(list(keys)))

    def keys(self) -> list[int]:
        return [key for (key,) in self._db.rows(f"select distinct key from passages where key != {NO_VECTOR}")]

    def has_tombstones(self) -> bool:
        return bool(self._db.rows("select 1 from notes where cast(path as text) like ? limit 1", f"%/{TOMBSTONES}"))

    def contents(self, scopes: Scopes) -> list[tuple[str, int, str | None]]:
        """Each note's path, its number of entries (1 if it is plain), and its newest date."""
        columns = "passages.path, max(count(distinct entry), 1), max(date)"
        return self._db.rows(
            f"select {columns} from passages {_WITH_NOTE} where {_IN_SCOPES} group by notes.id", _listed(scopes)
        )

    def sample(self, size: int) -> dict[int, int]:
        """The ids and keys of random passages that have a vector, or should have."""
        sql = f"""select id, key from passages where key > ? and key > {NO_VECTOR} and text != ''
            and not exists (select 1 from wanted where wanted.id = passages.id) order by key limit ?"""
        after = self._db.rows(sql, random.getrandbits(63), size)  # A key is a hash, so its order is a random one.
        return dict(after + self._db.rows(sql, 0, size - len(after)))

    def totals(self, scopes: Scopes) -> tuple[int, int]:
        """How many notes and passages there are."""
        sql = f"select count(*), total(passages) from notes where skipped is null and {_IN_SCOPES}"
        ((notes, passages),) = self._db.rows(sql, _listed(scopes))
        return notes, int(passages)

    def problems(self, scopes: Scopes) -> tuple[list[Skipped], list[str]]:
        """The notes that were skipped, and the warnings about the others."""
        sql = "select path, scope, skipped, warning from notes where skipped is not null or warning is not null"
        rows = [row for row in self._db.rows(f"{sql} order by path") if scopes.allows(row[1])]
        skipped = [Skipped(path.decode(errors="replace"), reason) for path, _, reason, _ in rows if reason]
        return skipped, [warning for *_, warning in rows if warning]

    def want_all(self) -> None:
        others = f"passages {_WITH_NOTE} where key != {NO_VECTOR} and passages.id not in (select id from wanted)"
        with self._db:
            self._db.rows("update wanted set checked = 0 where checked")
            self._db.rows(f"insert into wanted select passages.id, key, scope, 0, 0, worth(kind, date) from {others}")

    def unchecked(self) -> dict[int, int]:
        """The first new passages, with their keys. They may well have a vector already."""
        sql = "select id, key from wanted indexed by unchecked where not checked order by id limit 20000"
        return dict(self._db.rows(sql))

    def mark_checked(self, unchecked: dict[int, int], embedded: Container[int]) -> None:
        """`embedded` has those of their keys that have a vector."""
        done = [id for id, key in unchecked.items() if key in embedded]
        with self._db:
            self._db.rows(f"delete from wanted where id {IN_LIST}", json.dumps(done))
            self._db.rows(f"update wanted set checked = 1 where id {IN_LIST}", json.dumps(list(unchecked)))

    def mark_embedded(self, keys: Iterable[int]) -> None:
        self._db.rows(
            f"delete from wanted where id in (select id from passages where key {IN_LIST})", json.dumps(list(keys))
        )

    def count_wanted(self, scopes: Scopes, revision: int = sys.maxsize) -> int:
        """How many passages, of those indexed up to a revision, have no vector."""
        counts = self._db.rows("select scope, count(*) from wanted where revision <= ? group by scope", revision)
        return sum(count for scope, count in counts if not scopes.names or _in_scopes(scope, _listed(scopes)))

    def wants_notes(self) -> bool:
        """Whether any passage that is not of the past has no vector."""
        return bool(self._db.rows("select 1 from wanted where worth >= ? limit 1", _NOTE_WORTH))

    def prefer(self, ids: Iterable[int]) -> None:
        """Of the past, these get their vectors first."""
        sql = f"update wanted set worth = worth + ?1 where worth < ?1 and id {IN_LIST}"
        self._db.rows(sql, _PREFERRED_WORTH, json.dumps(list(ids)))

    def count_needing_no_vector(self, scopes: Scopes) -> int:
        sql = f"select count(*) from passages {_WITH_NOTE} where key = {NO_VECTOR} and {_IN_SCOPES}"
        return int(self._db.rows(sql, _listed(scopes))[0][0])

    def wanted(self, scopes: Scopes, limit: int) -> Sequence[tuple[int, str]]:
        """The id and scope of passages with no vector. Of equal worth, the note that changed last comes first."""
        sql = f"select id, scope from wanted where {_IN_SCOPES} order by worth desc, revision desc, id desc limit ?2"
        return self._db.rows(sql, _listed(scopes), limit)


def _connect(file: Path) -> Database:
    database = Database(file, _SCHEMA)
    database.create_scalar_function("in_scopes", _in_scopes, 2, deterministic=True)
    database.create_scalar_function("worth", _worth, 2, deterministic=True)
    return database


def _worth(*kind_and_date: Any) -> int:
    """Vectors are made for lessons, then decisions and standards, other notes, and the past from its newest on."""
    kind, date = kind_and_date
    return _FIRST_KINDS.get(kind, _NOTE_WORTH) if kind not in _OF_THE_PAST else day_number(date)


def _listed(scopes: Scopes) -> str:
    return "/".join(scopes.names)


def _in_scopes(*values: Any) -> bool:
    scope, listed = values
    return scope is not None and any(f"/{name}/" in f"/{listed}/" for name in names_of(scope))
