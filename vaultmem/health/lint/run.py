"""Choosing the notes, and gathering what is found in them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from vaultmem.base import kinds
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.files import UNSETTLED
from vaultmem.base.names import nfc
from vaultmem.base.results import OK, Check, CheckReport, FindClose
from vaultmem.base.wording import counted
from vaultmem.health.lint.findings import (
    FINDINGS,
    TWIN_LESSON,
    UNREADABLE,
    LinkChecker,
    frontmatter_findings,
    lesson_findings,
    name_findings,
    text_findings,
)
from vaultmem.health.lint.review import Staleness, Twins, lessons_without_files
from vaultmem.memory.lesson_notes import Lesson, all_lessons
from vaultmem.notes.documents import is_canvas
from vaultmem.notes.listing import Listing
from vaultmem.notes.memo import memoized
from vaultmem.notes.note import Note
from vaultmem.notes.tree import Tree, is_note
from vaultmem.prompts.kept import Kept, state_of
from vaultmem.writing.workspace import Workspace

_LONGEST_PATH = 4096
_OF_THE_PAST = (kinds.LOG, kinds.SESSION)

_of_names: Kept[list[Check]] = Kept()
_of_lessons: Kept[tuple[list[Lesson], list[Check]]] = Kept()
_of_notes: Kept[dict[str, tuple[str, list[Check]]]] = Kept()
"""A note's stamp and findings, if those hold until it changes or a file comes or goes."""


def lint(
    workspace: Workspace,
    find_close: FindClose,
    paths: Sequence[str] = (),
    *,
    strict: bool = False,
    from_root: bool = False,
) -> CheckReport:
    """One check for each finding, and one `ok` for each kind with none.

    `paths` names the notes or folders to check. They count from the current folder first, unless `from_root`.
    """
    listing = Listing(workspace.tree)
    warnings: list[str] = []
    names = [paths] if isinstance(paths, str) else paths
    wanted = _named(workspace.tree, listing.files, names, from_root, warnings) if names else set(listing.files)
    findings = sorted(
        dict.fromkeys(_findings(workspace, find_close, listing, wanted, strict, warnings)),
        key=lambda check: (check.path, check.line, check.detail),
    )
    count = len(wanted.intersection(listing.notes))
    clean = f"none in {counted(count, 'note')}"
    checks: list[Check] = []
    for kind in FINDINGS:
        checks += [check for check in findings if check.name == kind.name] or [Check(kind.name, OK, clean)]
    return CheckReport(tuple(checks), tuple(warnings))


def _named(tree: Tree, files: list[str], names: Sequence[str], from_root: bool, warnings: list[str]) -> set[str]:
    """A hook passes every staged file, so what is no note of this vault is passed over. A typo gets a warning."""
    root, places = tree.root.resolve(), set()
    visible = {place for file in files for place in (Path(nfc(file)), *Path(nfc(file)).parents)}
    for name in names:
        if "\0" in name or len(name) > _LONGEST_PATH:
            continue
        name = without_surrogates(name) if from_root else name
        given = Path(os.path.abspath(name if not from_root and os.path.lexists(name) else root / name))
        place = given.resolve() if os.path.isdir(given) else given.parent.resolve() / given.name
        inner = None
        if place.is_relative_to(root):
            inner = Path(nfc(str(place.relative_to(root))))
        elif root.is_relative_to(place):
            inner = Path()
        if inner in visible:
            places.add(inner)
        elif tree.scopes.names or not os.path.lexists(place):  # With scopes, what else exists must not show.
            warnings.append(
                f"{name!r} was not checked: the vault has no such note or folder. Give its path from the root."
            )
    checked = (file for file in files if is_note(file) or is_canvas(file))
    return {file for file in checked if not places.isdisjoint((path := Path(nfc(file)), *path.parents))}


def _findings(
    workspace: Workspace, find_close: FindClose, listing: Listing, wanted: set[str], strict: bool, warnings: list[str]
) -> Iterator[Check]:
    workspace = replace(workspace, project=None)
    yield from _of_names.get(workspace, (listing.files, wanted), lambda: list(name_findings(listing.files, wanted)))

    @cache
    def load(path: str) -> Note | None:
        try:
            return listing.note(path)
        except (NotFound, UnreadableNote):
            return None

    links = LinkChecker(workspace, listing, load, strict=strict)
    for path in filter(is_canvas, wanted.difference(listing.notes)):
        yield from links.canvas_findings(path)
    past = {path: listing.stamps[path] for path in listing.notes if workspace.layout.kind_of(path) in _OF_THE_PAST}
    notes = wanted.intersection(listing.notes)
    yield from _of_each_note(workspace, listing, links, notes - _sound_past(workspace, past, wanted), strict)
    notes.difference_update(past)
    twins = Twins(workspace, listing, find_close, load, notes)
    folder = f"{workspace.layout.folders.lessons}/"
    stamps = {path: stamp for path, stamp in listing.stamps.items() if path.startswith(folder)}
    if asked := notes.intersection(stamps):
        lessons, by_words = _of_lessons.get(workspace, (state_of(stamps), asked), lambda: _lessons(workspace, asked))
        yield from by_words
        yield from lessons_without_files(workspace, (lesson for lesson in lessons if lesson.path in asked))
        yield from twins.of_lessons(lessons, (check for check in by_words if check.name == TWIN_LESSON.name))
    yield from twins.of_notes()
    warnings += twins.warnings
    yield from Staleness(workspace, listing, load).findings(notes)


def _of_each_note(
    workspace: Workspace, listing: Listing, links: LinkChecker, paths: set[str], strict: bool
) -> Iterator[Check]:
    known = _of_notes.get(workspace, (links.resolver, listing.files), dict, workspace.operator, strict)
    for path in paths:
        stamp = listing.stamps[path]
        if (kept := known.get(path)) and kept[0] == stamp != UNSETTLED:
            yield from kept[1]
            continue
        try:
            note = listing.note(path)
        except (NotFound, UnreadableNote) as error:
            yield UNREADABLE.at(path, 1, str(error))
            continue
        found = [*text_findings(note, workspace.layout), *links.findings(note)]
        # A template's frontmatter is YAML only once it is filled in.
        if workspace.policy.place_of(path) != kinds.TEMPLATE:
            found += frontmatter_findings(note)
        if not links.reads_others_for(note):
            known[path] = stamp, found
        yield from found


def _lessons(workspace: Workspace, asked: set[str]) -> tuple[list[Lesson], list[Check]]:
    lessons = all_lessons(workspace)
    return lessons, list(lesson_findings(lessons, asked))


def _sound_past(workspace: Workspace, past: dict[str, str], wanted: set[str]) -> set[str]:
    """The logs and turns that have no finding. Theirs depend on nothing else, so each is read only once."""
    tree, layout = workspace.tree, workspace.layout

    def is_sound(path: str) -> bool:
        with suppress(NotFound, UnreadableNote):
            note = Note(path, tree.read(path))
            return not any(chain(text_findings(note, layout), frontmatter_findings(note)))
        return False

    if not past or not wanted.issuperset(past):  # A commit hook must not read them all.
        return set()
    return {path for path, is_so in memoized(tree, "lint", past, is_sound).items() if is_so}
