"""What is wrong within a note, among the lessons, or with a name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from vaultmem.base.conflicts import is_conflict_copy
from vaultmem.base.layout import Layout
from vaultmem.base.names import caseless, project_key
from vaultmem.health.checks import WARN, Check
from vaultmem.health.lint.findings import (
    BARE_LESSON,
    COPY,
    FRONTMATTER,
    MARKERS,
    NAME,
    SECRET,
    TWIN_LESSON,
)
from vaultmem.memory.lesson_notes import Lesson
from vaultmem.notes.note import Note
from vaultmem.notes.similarity import repeats
from vaultmem.notes.statuses import Status
from vaultmem.sync.lines import conflict_lines
from vaultmem.writing.guard import name_problem
from vaultmem.writing.secrets import masked, unmasked_secrets

_PROPERTY = re.compile(r"(\w[\w -]*):(?: |$)")
_ONLY_HARMS_LINKS = re.compile(r"[#^\[\]%]")


def text_findings(note: Note, layout: Layout) -> Iterator[Check]:
    for line in conflict_lines(note.text.replace("\r", " ").encode()):
        yield MARKERS.at(note.path, line, "git's conflict markers start here")
    line, done = 1, 0
    for secret in unmasked_secrets(note.text, by_shape=layout.is_public(note.path)):
        line, done = line + note.text.count("\n", done, secret.start), secret.start
        yield SECRET.at(note.path, line, f"this looks like a {secret.kind}")


def frontmatter_findings(note: Note) -> Iterator[Check]:
    """Also the two slips that our reader forgives and Obsidian does not."""
    if note.broken:
        yield FRONTMATTER.at(note.path, note.broken.line, f"broken frontmatter: {masked(str(note.broken))[0]}")
    elif not note.body_start and note.text.startswith("---\n") and _PROPERTY.match(note.text, 4):
        yield FRONTMATTER.at(note.path, 1, "the frontmatter has no closing ---")
    seen = set()
    for line, text in enumerate(note.text[: note.body_start].split("\n"), 1):
        if (found := _PROPERTY.match(text)) and found[1] in note.properties:
            if found[1] in seen:
                yield FRONTMATTER.at(note.path, line, f"the property {found[1]!r} stands twice")
            seen.add(found[1])


def lesson_findings(lessons: Iterable[Lesson], wanted: set[str]) -> Iterator[Check]:
    live = [lesson for lesson in lessons if lesson.status != Status.RETIRED]
    for lesson in live:
        if lesson.path in wanted and (lacks := [part for part in ("why", "how") if not getattr(lesson, part)]):
            yield BARE_LESSON.at(lesson.path, 1, f"the lesson has no {' and no '.join(lacks)}")
    projects = [project_key(lesson.project) for lesson in live]

    def served_together(one: int, other: int) -> bool:
        return projects[one] == projects[other] or not projects[one] or not projects[other]

    for pair in {tuple(sorted(pair)) for pair in repeats([lesson.rule for lesson in live], served_together)}:
        first, second = sorted((live[at].path for at in pair), key=wanted.__contains__)
        if second in wanted:
            yield TWIN_LESSON.at(second, 1, f"{first} is worded nearly the same")


def name_findings(files: Iterable[str], wanted: set[str]) -> Iterator[Check]:
    """A folder's name is reported once, at the first file in it."""
    spellings: dict[str, set[str]] = defaultdict(set)
    first_file: dict[str, str] = {}
    for file in files:
        for end in re.finditer(r"/|\Z", file):
            path = file[: end.start()]
            spellings[_as_others_see(path)].add(path)
            if file in wanted:
                first_file.setdefault(path, file)
    for path, file in first_file.items():
        name = path.rpartition("/")[2]
        if twins := sorted(spellings[_as_others_see(path)] - {path}):
            yield NAME.at(file, 1, f"macOS and Windows cannot tell {path} from {twins[0]}")
        if is_conflict_copy(name):
            yield COPY.at(file, 1, "a sync tool kept this copy of a clashing edit")
        elif problem := name_problem(_ONLY_HARMS_LINKS.sub("_", name)):
            yield NAME.at(file, 1, f"another system cannot hold the name {name!r}: {problem}")
        elif problem := name_problem(name):
            yield NAME.at(file, 1, f"Obsidian cannot link to the name {name!r}: {problem}", WARN)


def _as_others_see(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/{caseless(name)}"
