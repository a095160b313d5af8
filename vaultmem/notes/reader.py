"""`read` and `links`. They ask the files, so they need no index."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from vaultmem.base.errors import InvalidInput, NotFound, UnreadableNote
from vaultmem.base.names import caseless, fold
from vaultmem.base.results import NoteLinks, NoteText
from vaultmem.notes.documents import Documents, as_note, is_canvas
from vaultmem.notes.links import Resolver, shared_resolver
from vaultmem.notes.listing import Listing
from vaultmem.notes.note import Note, shared_note, stem_of
from vaultmem.notes.text import Source
from vaultmem.notes.tree import Tree, has_text, is_document, is_note

if TYPE_CHECKING:
    from vaultmem.notes.markdown import Link


_LINK_AND_REST = re.compile(r"(?:\[\[|\][(:]\s*|(?:href|src)=).*")
_WORD = re.compile(r"\w+")


def target_of(link: Link, source: str, resolver: Resolver) -> str | None:
    return resolver.resolve(link.target, source, relative_first=not link.is_wikilink)


class Reader:
    """Finds and reads notes by their names."""

    def __init__(self, tree: Tree, shown: Callable[[Note], Note] = lambda note: note) -> None:
        """`shown` gives each note as this reader may see it."""
        self._shown = shown
        self._tree = tree
        self._documents = Documents(tree.root)

    def load(self, path: str) -> Note:
        """A PDF or DOCX file is an empty note here: it has no links or properties, and its text is costly."""
        try:
            return self._parsed(path, self._tree.read(path))
        except UnreadableNote as error:
            raise UnreadableNote(f"{path}: {error.problem}", error.cure) from error

    def each(self, paths: Iterable[str], mentioning: str = "") -> Iterator[Note]:
        """The notes that can be read, and hold a text. `index` names the ones that cannot."""
        for path in paths:
            with suppress(NotFound, UnreadableNote):
                data = self._tree.read(path)
                if not mentioning or _mentions(Source.of(data).text, mentioning):
                    yield self._parsed(path, data)

    def find(self, reference: str, files: list[str] | None = None) -> tuple[str, str]:
        """The path and the anchor that a path, name, alias or wikilink stands for. Raises NotFound."""
        address = reference.strip()
        if found := re.fullmatch(r"!?\[\[(.*?)(?:\\?\|.*)?\]\]", address):
            address = found[1]
        if Path(address).is_absolute() and Path(address).is_relative_to(self._tree.root):
            address = Path(address).relative_to(self._tree.root).as_posix()
        notes = list(filter(has_text, files)) if files else self._tree.notes_and_documents()
        resolver = shared_resolver(notes)
        # A file's own name may hold a `#`, so the longest name that fits wins.
        for cut in (len(address), *(found.start() for found in reversed(list(re.finditer("#", address))))):
            name, anchor = address[:cut].strip(), address[cut + 1 :].strip()
            paths = resolver.candidates(name)
            if len(paths) > 1:
                raise InvalidInput(f"{name!r} can mean {', '.join(paths[:10])}.", "Give the whole path.")
            if paths:
                return paths[0], anchor
        for note in self.each(filter(is_note, notes) if name else (), mentioning=name):
            if caseless(name) in map(caseless, (note.title, *note.aliases)):
                return note.path, anchor
        raise NotFound(f"there is no note {reference!r}.", suggestion(name, notes))

    def read(self, reference: str, lines: str | tuple[int, int] | None) -> NoteText:
        path, anchor = self.find(reference)
        note = self._extracted(path) if is_document(path) else self.load(path)
        if anchor and lines:
            raise InvalidInput("give a heading or a range of lines, not both.")
        first, last = 1, len(note.lines)
        if lines:
            first, last = _line_range(lines, note)
        elif anchor:
            first, last = note.section(anchor)
        text = "\n".join(note.lines[first - 1 : last])
        text += "\n" if last < len(note.lines) or note.text.endswith("\n") else ""
        warnings = (note.warning,) if note.warning else ()
        return NoteText(path, note.version, text, deepcopy(note.properties), first, last, warnings)

    def links(self, reference: str) -> NoteLinks:
        from vaultmem.notes.prose import mentions_in  # A write finds notes through this module too.

        listing = Listing(self._tree)
        path, _ = self.find(reference, listing.files)
        resolver = shared_resolver(listing.files)
        note = self.load(path)
        targets = [(link, target_of(link, path, resolver)) for link in note.markdown.links]
        incoming = list(self._links_to(path, listing, resolver))
        outgoing = [(link, target or link.target) for link, target in targets if target != path]
        mentions = list(mentions_in(note, outgoing))
        for other, links in incoming:
            mentions += mentions_in(other, [(link, path) for link in links])
        return NoteLinks(
            path,
            outgoing=tuple(dict.fromkeys(target for _, target in targets if target and target != path)),
            incoming=tuple(other.path for other, _ in incoming),
            broken=tuple(dict.fromkeys(link.target for link, target in targets if not target)),
            mentions=tuple(mentions),
        )

    def _links_to(self, path: str, listing: Listing, resolver: Resolver) -> Iterator[tuple[Note, list[Link]]]:
        for other in (file for file in self.link_finder(listing.stamps)(path) if file != path):
            with suppress(NotFound, UnreadableNote):
                note = self._shown(listing.note(other)) if is_note(other) else self.load(other)
                if links := [link for link in note.markdown.links if target_of(link, other, resolver) == path]:
                    yield note, links

    def link_finder(self, stamps: Mapping[str, str]) -> Callable[[str], list[str]]:
        """It gives those of the files that may link to a path: their links hold each word of its name."""
        from vaultmem.notes.memo import memoized, short_digest

        def link_words(file: str) -> list[int]:
            with suppress(NotFound, UnreadableNote):
                text = Source.of(self._tree.read(file)).text
                return sorted({short_digest(word) for part in _LINK_AND_REST.findall(text) for word in _words_in(part)})
            return []

        notes = {file: stamp for file, stamp in stamps.items() if is_note(file)}
        holders = defaultdict(set)
        for file, words in memoized(self._tree, "links", notes, link_words).items():
            for word in words:
                holders[word].add(file)
        canvases = set(filter(is_canvas, stamps.keys() - notes.keys()))

        def may_link_to(path: str) -> list[str]:
            of_each_word = [holders[short_digest(word)] for word in _WORD.findall(caseless(stem_of(path)))]
            return sorted(canvases.union(set.intersection(*of_each_word) if of_each_word else notes))

        return may_link_to

    def _parsed(self, path: str, data: bytes) -> Note:
        if not is_document(path):
            return self._shown(shared_note(path, data))
        return self._shown(self._documents.note(path, data)) if is_canvas(path) else as_note(path, data, "")

    def _extracted(self, path: str) -> Note:
        try:
            data = self._tree.read(path)
            self._documents.extract(path, data)
            return self._shown(self._documents.note(path, data))
        except UnreadableNote as error:
            raise UnreadableNote(f"{path}: {error.problem}", error.cure) from error


def _mentions(text: str, name: str) -> bool:
    return caseless(name) in caseless(text) or caseless(name) in caseless(unquote(text).replace("\\", ""))


def _words_in(text: str) -> list[str]:
    return _WORD.findall(caseless(text)) + _WORD.findall(caseless(unquote(text).replace("\\", "")))


def suggestion(name: str, notes: list[str]) -> str:
    import difflib

    by_stem = {fold(stem_of(path)): path for path in notes}
    close = difflib.get_close_matches(fold(stem_of(name)), by_stem, n=1, cutoff=0.7)
    return f"Did you mean {by_stem[close[0]]}?" if close else "Look for it with `vaultmem search`."


def _line_range(lines: str | tuple[int, int], note: Note) -> tuple[int, int]:
    written = lines.strip() if isinstance(lines, str) else "-".join(map(str, lines))
    found = re.fullmatch(r"(\d{1,9})(-(\d{0,9}))?", written)
    if not found or int(found[1]) < 1 or (found[3] and int(found[3]) < int(found[1])):
        raise InvalidInput(f"{lines!r} is no range of lines.", "Write it as 10-20, counting from 1.")
    first, count = int(found[1]), len(note.lines)
    if first > count:
        raise InvalidInput(f"{note.path} has only {count} lines.", "Ask for a range within them.")
    if not found[2]:
        return first, first
    return first, min(int(found[3] or count), count)
