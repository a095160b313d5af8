"""The edits that keep every link pointing where it did when a note moves, or a namesake is made."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from vaultmem.base.errors import NoteChanged, NotFound, UnreadableNote, VaultError
from vaultmem.base.names import nfc
from vaultmem.notes.documents import Card, cards_in, is_canvas
from vaultmem.notes.links import Resolver
from vaultmem.notes.markdown import Link
from vaultmem.notes.note import Note, stem_of
from vaultmem.notes.reader import Reader, target_of
from vaultmem.notes.text import Source, Splice, version_of
from vaultmem.notes.tree import Tree, is_note
from vaultmem.writing.change import Change


class _Edit(NamedTuple):
    path: str
    version: str
    source: Source


class Relinking:
    """Make one before a note moves from `old` to `new`, or is created there, and `apply` it afterwards.

    It covers links to the moved note, its own relative links, links to a namesake that it would capture, and canvases.
    """

    def __init__(self, tree: Tree, old: str | None, new: str) -> None:
        self._tree, self._old, self._new = tree, old, new
        self._stamps = tree.stamps(notes_only=False)
        self._files = sorted(self._stamps)
        self._before = Resolver(self._files)
        self._after = Resolver([*(path for path in self._files if path != old), new])
        self._edits = [*self._of_notes(), *self._of_canvases()]

    def apply(self, change: Change) -> None:
        """A file that cannot be written gets a warning."""
        for path, version, source in self._edits:
            try:
                if version_of(change.read(path) or b"") != version:
                    raise NoteChanged("it was saved by another program meanwhile.")
                change.put(path, source.encode())
            except VaultError as error:
                problem = "still links to the old place" if self._old else f"now links to {self._new}"
                change.warnings.append(f"{path} {problem}: {error}")

    def _of_notes(self) -> Iterator[_Edit]:
        reader = Reader(self._tree)
        notes = {self._old: reader.load(self._old)} if self._old else {}
        may_link_to = reader.link_finder(self._stamps)
        for path in {self._old or self._new, self._new}:
            notes |= {note.path: note for note in reader.each(filter(is_note, may_link_to(path)), stem_of(path))}
        for note in notes.values():
            if splices := self._splices(note):
                yield _Edit(self._moved(note.path), note.version, note.source.spliced(*splices))

    def _of_canvases(self) -> Iterator[_Edit]:
        for path in filter(is_canvas, self._files):
            with suppress(NotFound, UnreadableNote):
                data = self._tree.read(path)
                source = Source.of(data)
                values = {card: self._card_value(path, card) for card in cards_in(source.text)}
                splices = [
                    (card.start, card.end, json.dumps(value, ensure_ascii=False))
                    for card, value in values.items()
                    if value != card.value
                ]
                if splices:
                    yield _Edit(path, version_of(data), source.spliced(*splices))

    def _card_value(self, canvas: str, card: Card) -> str:
        if card.shows_file:
            return self._new if self._old and nfc(card.value) == nfc(self._old) else card.value
        note = Note(canvas, card.value.encode(errors="replace"))
        splices = self._splices(note)
        return note.source.spliced(*splices).raw if splices else card.value

    def _splices(self, note: Note) -> list[Splice]:
        source, splices = self._moved(note.path), []
        for link in note.markdown.links:
            was_meant = target_of(link, note.path, self._before)
            if not was_meant or not link.target:
                continue
            meant = self._moved(was_meant)
            leads_elsewhere = target_of(link, source, self._after) != meant
            if leads_elsewhere or _is_stale(link, note.path, was_meant, source, meant):
                splices.append((link.start, link.end, _address(link, source, meant, self._after, note)))
        return splices

    def _moved(self, path: str) -> str:
        return self._new if path == self._old else path


def _is_stale(link: Link, was: str, was_meant: str | None, source: str, meant: str) -> bool:
    """Whether a move breaks the relative path in a Markdown link.

    Obsidian would still find it by name, but a relative Markdown link must work on a forge too.
    """
    return (
        not link.is_wikilink
        and _resolve_relative(was, link.target) == was_meant
        and _resolve_relative(source, link.target) != meant
    )


def _resolve_relative(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), target))


def _address(link: Link, source: str, meant: str, resolver: Resolver, note: Note) -> str:
    """The new target of a link, in the link's own style as far as that still leads there."""
    if not link.is_wikilink:
        relative = posixpath.relpath(f"/{meant}", f"/{posixpath.dirname(source)}")
        address = f"/{meant}" if link.target.startswith("/") else relative
        return "".join(quote(char) if char.isascii() else char for char in address)
    address = meant[: -len(".md")] if is_note(meant) and not is_note(link.target) else meant
    name = posixpath.basename(address)
    if "/" not in link.target and resolver.candidates(name, source) == [meant]:
        address = name
    in_single_quotes = link.start < note.body_start and note.text[link.start - 3 : link.start] == "'[["
    return address.replace("'", "''") if in_single_quotes else address
