"""Choosing the notes, and gathering what is found in them."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.layout import below
from vaultmem.base.names import nfc
from vaultmem.health.checks import OK, Check, CheckReport
from vaultmem.health.lint.content import frontmatter_findings, lesson_findings, name_findings, text_findings
from vaultmem.health.lint.kinds import KINDS, UNREADABLE
from vaultmem.health.lint.links import LinkChecker, is_template
from vaultmem.memory.desk import Desk
from vaultmem.memory.lessons import all_lessons
from vaultmem.notes.note import Note
from vaultmem.notes.tree import is_note


def lint(desk: Desk, paths: Sequence[str] = ()) -> CheckReport:
    """One check for each finding, and one `ok` for each kind with none. `paths` names the notes or folders to check."""
    files = desk.tree.files()
    wanted = _named(desk.tree.root, files, paths) if paths else set(files)
    findings = sorted(
        dict.fromkeys(_findings(desk, files, wanted)), key=lambda check: (check.path, check.line, check.detail)
    )
    count = sum(map(is_note, wanted))
    clean = f"none in {count:,} note{'' if count == 1 else 's'}"
    checks: list[Check] = []
    for kind in KINDS:
        checks += [check for check in findings if check.name == kind.name] or [Check(kind.name, OK, clean)]
    return CheckReport(tuple(checks))


def _named(root: Path, files: list[str], names: Sequence[str]) -> set[str]:
    """A hook passes every staged file, so what is no note of this vault is passed over."""
    root, places = root.resolve(), set()
    for name in names:
        given = Path(os.path.abspath(name if os.path.lexists(name) else root / name))
        place = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        if place.is_relative_to(root):
            places.add(Path(nfc(str(place.relative_to(root)))))
        elif root.is_relative_to(place):
            places.add(Path())
    return {file for file in files if is_note(file) and not places.isdisjoint((path := Path(nfc(file)), *path.parents))}


def _findings(desk: Desk, files: list[str], wanted: set[str]) -> Iterator[Check]:
    unreadable = {}

    @cache
    def load(path: str) -> Note | None:
        try:
            return Note(path, desk.tree.read(path))
        except (NotFound, UnreadableNote) as error:
            unreadable[path] = str(error)
            return None

    links = LinkChecker(desk, load)
    for path in filter(is_note, wanted):
        if not (note := load(path)):
            yield UNREADABLE.at(path, 1, unreadable[path])
            continue
        yield from text_findings(note)
        yield from links.findings(note)
        if not is_template(desk, path):  # Its frontmatter is YAML only once it is filled in.
            yield from frontmatter_findings(note)
    if any(below(path, desk.layout.folders.lessons) for path in wanted):
        yield from lesson_findings(all_lessons(desk), wanted)
    yield from name_findings(files, wanted)
