"""`note write`, `append`, `edit`, `set`, `move` and `delete`. Bytes that were not edited stay."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Mapping
from typing import Unpack

from vaultmem.base import kinds
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import InvalidInput, NoteChanged, NotFound, Refused, UnreadableNote, VaultError
from vaultmem.base.layout import GUIDES
from vaultmem.base.names import nfc
from vaultmem.notes.note import Note
from vaultmem.notes.policy import projects_of
from vaultmem.notes.text import Source, version_of
from vaultmem.notes.tree import is_note
from vaultmem.writing.change import Change, Receipt, WriteOptions
from vaultmem.writing.frontmatter import Value, with_property
from vaultmem.writing.guard import note_path
from vaultmem.writing.secrets import exposes_a_secret
from vaultmem.writing.workspace import Workspace

_LIST_PROPERTIES = ("tags", "aliases", "cssclasses")
_MASK_CONTEXT_CHARS = 200
"""How much of the text around an edit is read for a name, such as `password:`, that makes it a secret."""


class Notes:
    """Writing plain notes. Each method returns a receipt, and takes `mask`, `sync` and `request_id`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._project = workspace.project
        self._tree = workspace.tree

    def write(
        self,
        path: str,
        text: str,
        if_version: str | None = None,
        *,
        by_agent: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Create a note. To replace one, give the `version` that `read` returned; a stale one is refused."""
        with self._workspace.change(**options) as change:
            is_name = not is_note(path) and "/" not in path
            path = self._found(change, path) if is_name else self._checked(change, path)
            old = change.read(path)
            source = Source.of(old or b"")
            new = change.mask(_clean(text), known=source.text, by_shape=self._tree.layout.is_public(path))
            if by_agent and old is None:
                self._check_is_no_lesson(path, new)
            if not change.is_retry(work=f"write {path}") and (old is None or source.text != new):
                if old is not None and not if_version:
                    raise NoteChanged(
                        f"{path} exists.",
                        "Read it and give its version as --if-version, or use `vaultmem note append`.",
                    )
                _check_version(path, old, if_version)
                if source.text.strip() not in new:
                    change.keep(path)
                self._save(change, path, source.spliced(_difference(source.text, new)), is_new=old is None)
            if old is None and self._project and not projects_of(Note(path, new.encode())):
                change.warnings.append(
                    "it is served in every project. "
                    f"To keep it to this one, give it the property `project: {self._project}`."
                )
        return change.receipt(path)

    def new(
        self,
        kind: str,
        title: str,
        text: str,
        supersedes: str | None = None,
        properties: Mapping[str, Value] | None = None,
        **options: Unpack[WriteOptions],
    ) -> Receipt:
        """Make a note from its kind's template, with date, author and project."""
        from vaultmem.writing.templates import NewNote

        self._workspace.check_initialised()
        if not isinstance(properties, Mapping | None):
            raise InvalidInput('`properties` must be a mapping, such as {"owner": "ana"}.')
        with self._workspace.change(**options) as change:
            note = NewNote(self._workspace, change, kind, _clean(title))
            given = dict(_property(change, key, value) for key, value in (properties or {}).items())
            note.save(change.mask(_clean(text)).strip("\n"), given, supersedes)
        return change.receipt(note.path)

    def append(
        self, path: str, text: str, under: str | None = None, *, by_agent: bool = False, **options: Unpack[WriteOptions]
    ) -> Receipt:
        """Add text at the end of a note, or of the section under a heading. What is missing is created."""
        from vaultmem.writing.appending import appended, as_card, has_section

        if not text.strip():
            raise InvalidInput("there is no text to append.", "Give some, or pipe it in with `-`.")
        if under and not under.strip("# \t\n"):
            raise InvalidInput("the heading to append under has no name.", "Give its text, such as Notes.")
        with self._workspace.change(**options) as change:
            path = self._found(change, path, appending=True)
            data = change.read(path)
            try:
                note = Note(path, data or b"")
            except UnreadableNote as error:
                raise UnreadableNote(f"{path}: {error.problem}", error.cure) from error
            if by_agent:
                self._check_is_no_instruction(note if data else Note(path, _clean(text).encode()))
            marker = change.request.marker
            if not change.is_retry(traced=marker in note.text):
                masked = change.mask(_clean(text), by_shape=self._tree.layout.is_public(path))
                new = as_card(note, masked.strip("\n")) + (f"\n\n{marker}\n" if marker else "\n")
                if under and not has_section(note, under):
                    heading = " ".join(change.mask(_clean(under)).lstrip("# ").split())
                    new = f"## {heading}\n\n{new}"
                    change.warnings.append(f"{path} had no heading {under!r}, so it was added at the end.")
                self._save(change, path, note.source.spliced(appended(note, new, under)), is_new=data is None)
        return change.receipt(path)

    def edit(
        self, path: str, old: str, new: str, if_version: str | None = None, **options: Unpack[WriteOptions]
    ) -> Receipt:
        """Replace a text that stands exactly once in a note."""
        old, new = _clean(old), _clean(new)
        if not old:
            raise InvalidInput("the text to replace is empty.", "Give some of the note's text, or use append.")
        with self._workspace.change(**options) as change:
            path = self._found(change, path)
            data = self._existing(change, path)
            source = Source.of(data)
            # With its version named, an edit that has not been made yet cannot be mistaken for one that has.
            # An old text that is gone proves nothing: it may have been mistyped.
            looks_done = old in new and new in source.text
            if not change.is_retry(work=f"edit {path}", traced=looks_done and if_version != version_of(data)):
                _check_version(path, data, if_version)
                start, end = _only_place(path, source.text, old)
                before = source.text[max(start - _MASK_CONTEXT_CHARS, 0) : start]
                after = source.text[end : end + _MASK_CONTEXT_CHARS]
                masked = change.mask(new, before, after, known=source.text, by_shape=self._tree.layout.is_public(path))
                edited = source.text[:start] + masked + source.text[end:]
                if options.get("mask", True) and exposes_a_secret(source.text, edited):
                    raise Refused(f"that would leave a secret of {path} unrecognised.", "Replace its value too.")
                if old not in new:
                    change.keep(path)
                self._save(change, path, source.spliced((start, end, masked)))
        return change.receipt(path)

    def set(
        self, path: str, key: str, value: Value, if_version: str | None = None, **options: Unpack[WriteOptions]
    ) -> Receipt:
        """Set one property of a note."""

        with self._workspace.change(**options) as change:
            path = self._found(change, path)
            data = self._existing(change, path)
            if not change.is_retry(work=f"set {key} of {path}"):
                _check_version(path, data, if_version)
                note = Note(path, data)
                changed = with_property(note, *_property(change, key, value))
                if note.values(key.lower()) and changed != data:
                    change.keep(path)
                change.put(path, changed)
        return change.receipt(path)

    def move(self, path: str, to: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Move or rename a note, and mend the links to it."""
        from vaultmem.writing.new_note import warn_of_namesakes
        from vaultmem.writing.relink import Relinking

        with self._workspace.change(**options) as change:
            # A path is taken as it is: on a retry, its name would find the note in its new place.
            path = self._checked(change, path) if is_note(path) else self._found(change, path)
            if to.endswith("/"):
                to += path.rpartition("/")[2]
            to = self._checked(change, to, renaming=path)
            old, new = change.read(path), change.read(to)
            if not change.is_retry(work=f"move {path}", traced=new is not None and (old is None or path == to)):
                self._existing(change, path)
                if to in self._tree.notes([to.rpartition("/")[0]]):
                    raise Refused(f"{to} exists, and a move never replaces a note.", "Choose another path.")
                warn_of_namesakes(change, self._tree, to, besides=path)
                relinking = Relinking(self._tree, path, to)
                change.rename(path, to)
                relinking.apply(change)
        return change.receipt(to)

    def delete(self, path: str, if_version: str | None = None, **options: Unpack[WriteOptions]) -> Receipt:
        """Delete a note. If no commit holds it as it is, it goes to .trash/."""
        with self._workspace.change(**options) as change:
            path = self._checked(change, path)
            if not change.is_retry(work=f"delete {path}", traced=change.read(path) is None):
                _check_version(path, self._existing(change, path), if_version)
                change.keep(path)
                change.delete(path)
        return change.receipt(path)

    def _check_is_no_lesson(self, path: str, text: str) -> None:
        """Written as a plain note, an agent's lesson would hold in every project at once."""

        if self._workspace.policy.kind_of(Note(path, text.encode())) == kinds.LESSON:
            raise Refused(f"{path} would be a lesson.", "Use `vaultmem lesson add`.")

    def _check_is_no_instruction(self, note: Note) -> None:
        """An agent may append without being asked, so that must not be a way to steer all others."""
        if note.path in GUIDES or self._workspace.policy.kind_of(note) in (kinds.LESSON, kinds.RULES):
            raise Refused(f"{note.path} instructs agents.", "Use `vaultmem lesson add`, or `vaultmem note edit`.")

    def _found(self, change: Change, given: str, *, appending: bool = False) -> str:
        """As `_checked`. But where no file has that path, the name of a note elsewhere means that note."""
        from vaultmem.writing.new_note import note_named

        is_path = any(os.path.lexists(self._tree.root / name) for name in (f"{given}.md", given) if is_note(name))
        named = None if is_path else note_named(self._tree, given)
        return self._checked(change, named or given, appending=appending)

    def _existing(self, change: Change, path: str) -> bytes:
        from vaultmem.notes.reader import suggestion

        if (data := change.read(path)) is None:
            raise NotFound(f"there is no note {path}.", suggestion(path, self._tree.notes()))
        return data

    def _checked(self, change: Change, given: str, *, appending: bool = False, renaming: str = "") -> str:
        """The path of a note that may be edited, from a path as the caller gave it. Raises Refused or InvalidInput."""
        path = change.guard.check(note_path(given, self._tree.root), renaming=renaming)
        kind = self._tree.layout.kind_of(path)
        if kind == kinds.TOMBSTONE or (kind == kinds.LOG and not appending):
            raise Refused(f"{path} only grows.", "Use `vaultmem log add`, or `vaultmem forget ID` to remove an entry.")
        return path

    def _save(self, change: Change, path: str, source: Source, *, is_new: bool = False) -> None:
        """Write an edited note. What the index would skip is refused: the next search must find what was written."""
        data = source.encode()
        try:
            if Source.of(data).text.startswith("---"):
                change.warnings += filter(None, [Note(path, data).warning])
        except VaultError as error:
            raise InvalidInput(f"{path} was not written, because {error.problem}", error.cure) from error
        if is_new:
            from vaultmem.writing.new_note import create

            create(change, self._tree, path, data)
        else:
            change.put(path, data)


def _clean(text: str) -> str:
    return without_surrogates(text).replace("\r\n", "\n")


def _property(change: Change, key: str, value: Value) -> tuple[str, Value]:
    """A property's name and value, as they may be stored."""
    if not key.strip():
        raise InvalidInput("the property has no name.", "Give one, such as status.")
    if key.lower() in _LIST_PROPERTIES and isinstance(value, str | int | float):
        value = [item.strip() for item in str(value).split(",") if item.strip()]
    return change.mask(nfc(_clean(key).strip())), _masked_value(change, key, value)


def _masked_value(change: Change, key: str, value: Value) -> Value:
    """A property's value with its secrets masked. The key may say that the value is one."""

    def mask(text: str) -> str:
        return change.mask(without_surrogates(text), f"{key}: ")

    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list | tuple):
        return [mask(item) if isinstance(item, str) else item for item in value]
    return value


def _check_version(path: str, data: bytes | None, expected: str | None) -> None:
    if expected and (data is None or version_of(data) != expected):
        raise NoteChanged(f"{path} has changed since that version, and is left as it is.", "Read it again, then retry.")


def _difference(old: str, new: str) -> tuple[int, int, str]:
    """The one splice that turns the old text into the new, leaving their shared start and end alone."""
    start = _shared_start(old, new)
    tail = _shared_start(old[start:][::-1], new[start:][::-1])
    return start, len(old) - tail, new[start : len(new) - tail]


def _shared_start(one: str, other: str) -> int:
    """How many characters two texts have in common at their start."""
    for at, (letter, other_letter) in enumerate(zip(one, other, strict=False)):
        if letter != other_letter:
            return at
    return min(len(one), len(other))


def _only_place(path: str, text: str, old: str) -> tuple[int, int]:
    """The start and end of a text that must occur exactly once, in either Unicode form."""
    old = next((form for form in (old, nfc(old), unicodedata.normalize("NFD", old)) if form in text), old)
    start = text.find(old)
    if start < 0:
        raise NotFound(f"{path} does not hold that text.", "Read the note, and copy the text exactly.")
    if text.find(old, start + 1) >= 0:
        raise InvalidInput(f"that text stands more than once in {path}.", "Give more of what is around it.")
    return start, start + len(old)
