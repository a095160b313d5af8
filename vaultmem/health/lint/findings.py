"""The kinds of finding, and the checks of a note's text, frontmatter, name and links, and of lessons' parts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from vaultmem.base import kinds
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.layout import Layout, is_conflict_copy
from vaultmem.base.names import caseless, project_key
from vaultmem.base.results import FAIL, WARN, Check
from vaultmem.memory.lesson_notes import Lesson
from vaultmem.notes.documents import cards_in
from vaultmem.notes.links import shared_resolver
from vaultmem.notes.listing import Listing
from vaultmem.notes.markdown import Link
from vaultmem.notes.note import Note, name_key, once_for_each_note, stem_of
from vaultmem.notes.policy import Policy, is_start_page
from vaultmem.notes.reader import Reader, target_of
from vaultmem.notes.similarity import repeats
from vaultmem.notes.statuses import Status
from vaultmem.notes.text import Source
from vaultmem.notes.tree import Tree, is_note
from vaultmem.sync.text_merge import conflict_lines
from vaultmem.writing.guard import name_problem
from vaultmem.writing.secrets import NOT_A_SECRET, masked, unmasked_secrets
from vaultmem.writing.workspace import Workspace

_PROPERTY = re.compile(r"(\w[\w -]*):(?: |$)")
_ONLY_HARMS_LINKS = re.compile(r"[#^\[\]%]")
_DATE = re.compile(r"(?:.*/)?\d{4}-(?:W?\d\d|\d\d-\d\d)(?:\.md)?")
_ATTACHMENT = re.compile(r"\.(?!(?i:md)\Z)(?:[a-z][a-z0-9]{1,5}|[A-Z]{3,4}|3gp|7z|excalidraw)\Z")
_CLIPPINGS = frozenset({"clippings", "clipping", "raw"})
_PLACEHOLDER = re.compile(r"\{\{|<%|\$\{")


class Finding(NamedTuple):
    """One kind of flaw, with how grave it is and its fix."""

    name: str
    state: str
    fix: str

    def at(self, path: str, line: int, problem: str, state: str = "") -> Check:
        path, problem = without_surrogates(path), without_surrogates(problem)
        return Check(self.name, state or self.state, f"{path}:{line}: {problem}", self.fix, path, line)


# In the order in which they are reported.
FINDINGS = (
    BROKEN_LINK := Finding("broken links", FAIL, "Mend the link, or write what it points to."),
    FRONTMATTER := Finding(
        "broken frontmatter", FAIL, "Mend the YAML. Quote a value that holds `: ` or starts with `@`."
    ),
    MARKERS := Finding("conflict markers", FAIL, "Keep the text you want, and delete the three marker lines."),
    SECRET := Finding(
        "secrets", FAIL, f"Remove it and revoke it. For an example, add `%% {NOT_A_SECRET} %%` to its line."
    ),
    NAME := Finding("name clashes", FAIL, "Rename it. `vaultmem note move` mends the links to a note."),
    UNREADABLE := Finding("unreadable notes", WARN, "Until it can be read, it is neither searched nor checked."),
    COPY := Finding(
        "conflict copies", WARN, "`vaultmem conflict list` shows it, and `vaultmem conflict resolve` ends it."
    ),
    AMBIGUOUS_LINK := Finding("ambiguous links", WARN, "Write the whole path in the link."),
    ATTACHMENT := Finding("missing attachments", WARN, "Add the file, or remove the link."),
    ORPHAN := Finding("orphans", WARN, "Link it with a related note, or delete it."),
    BARE_LESSON := Finding("incomplete lessons", WARN, "Write a `## Why` and a `## How to apply` section."),
    LOST_PATHS := Finding("lessons without files", WARN, "Mend its `paths`, or run `vaultmem lesson retire` on it."),
    TWIN_LESSON := Finding("duplicate lessons", WARN, "Keep one, and run `vaultmem lesson retire` on the other."),
    CLOSE_LESSON := Finding(
        "close lessons", WARN, "If they say the same or contradict each other, retire one. If both hold, link them."
    ),
    TWIN := Finding("twin notes", WARN, "Merge them, or give one `superseded_by`. If they differ, link them."),
    STALE := Finding("stale notes", WARN, "Bring it up to date, or retire it. If it holds, set `reviewed` to today."),
)


@once_for_each_note
def text_findings(note: Note, layout: Layout) -> tuple[Check, ...]:
    return tuple(_text_findings(note, layout))


def _text_findings(note: Note, layout: Layout) -> Iterator[Check]:
    for line in conflict_lines(note.text.replace("\r", " ").encode()):
        yield MARKERS.at(note.path, line, "git's conflict markers start here")
    line, done = 1, 0
    for secret in unmasked_secrets(note.text, by_shape=layout.is_public(note.path)):
        line, done = line + note.text.count("\n", done, secret.start), secret.start
        yield SECRET.at(note.path, line, f"this looks like a {secret.kind}")


def frontmatter_findings(note: Note) -> Iterator[Check]:
    """Also the two mistakes that our reader forgives and Obsidian does not."""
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


def name_findings(files: list[str], wanted: set[str]) -> Iterator[Check]:
    """A folder's name is reported once, at the first file in it."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for path in _first_files(files):
        spellings[_as_others_see(path)].append(path)
    for path, file in _first_files(filter(wanted.__contains__, files)).items():
        name = path.rpartition("/")[2]
        if len(alike := spellings[_as_others_see(path)]) > 1:
            yield NAME.at(file, 1, f"macOS and Windows cannot tell {path} from {min(set(alike) - {path})}")
        if is_conflict_copy(name):
            yield COPY.at(file, 1, "a sync tool kept this copy of a clashing edit")
        elif not (problem := name_problem(name)):
            continue
        elif graver := name_problem(_ONLY_HARMS_LINKS.sub("_", name)):
            yield NAME.at(file, 1, f"another system cannot hold the name {name!r}: {graver}")
        else:
            yield NAME.at(file, 1, f"Obsidian cannot link to the name {name!r}: {problem}", WARN)


def _first_files(files: Iterable[str]) -> dict[str, str]:
    """Each file and each folder, with the first file that is it or lies in it."""
    first = {}
    for file in files:
        path = file
        while path and path not in first:
            first[path] = file
            path = path.rpartition("/")[0]
    return first


def _as_others_see(path: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/{caseless(name)}"


class LinkChecker:
    """Checks the links of one note after another against the vault's files."""

    def __init__(
        self, workspace: Workspace, listing: Listing, load: Callable[[str], Note | None], *, strict: bool
    ) -> None:
        self._strict = strict
        self._workspace = workspace
        self._listing = listing
        self._load = load
        # Obsidian also finds what is excluded from the index, or lies outside the caller's scopes.
        tree = workspace.tree
        self.resolver = shared_resolver(listing.files if tree.is_whole else Tree(tree.root, tree.layout, ()).files())

    def findings(self, note: Note) -> Iterator[Check]:
        links, may_be_orphan = _what_to_check(note, self._workspace.policy)
        for link in links:
            found = self.resolver.candidates(link.target, note.path, relative_first=not link.is_wikilink)
            is_plain = len(found) == 1 and not link.anchor
            if not is_plain and not self._is_exempt(link):
                yield from filter(None, [self._check_link(note, link, found)])
        if may_be_orphan and not self._is_linked(note):
            yield ORPHAN.at(note.path, 1, "no note links to it, and it links to none")

    def reads_others_for(self, note: Note) -> bool:
        """Whether a note's findings depend on what other notes hold, and not just on their names."""
        links, may_be_orphan = _what_to_check(note, self._workspace.policy)
        return may_be_orphan or any(link.anchor for link in links)

    def canvas_findings(self, path: str) -> Iterator[Check]:
        """The cards that show a file which is not there."""
        with suppress(NotFound, UnreadableNote):
            text = Source.of(self._workspace.tree.read(path)).text
            line, done = 1, 0
            for card in cards_in(text):
                line, done = line + text.count("\n", done, card.start), card.start
                is_in_scope = card.shows_file and self._workspace.tree.holds(card.value)
                if is_in_scope and not self.resolver.candidates(f"/{card.value}"):
                    finding = BROKEN_LINK if is_note(card.value) else ATTACHMENT
                    yield finding.at(path, line, f"a card shows {_quoted(card.value)}, which is not there")

    def _hint(self, target: str) -> str:
        meant = self._by_name_key.get(name_key(target if is_note(target) else f"{target}.md"))
        return f", but there is {meant}" if meant else ""

    @cached_property
    def _by_name_key(self) -> dict[str, str]:
        return {name_key(path): path for path in self._listing.notes}

    def _check_link(self, note: Note, link: Link, found: list[str]) -> Check | None:
        if not found and _ATTACHMENT.search(link.target):
            return ATTACHMENT.at(note.path, link.line, f"there is no file {_quoted(link.target)}")
        # Only its owner may mend an operator's folder, so that must not stop anybody else's commit.
        is_ours = self._workspace.layout.owner_of(note.path) in (None, self._workspace.own_folder)
        may_be_clipped = note.value("source").startswith(("http://", "https://"))
        state = "" if is_ours and not may_be_clipped else WARN
        if not found:
            problem = f"there is no note {_quoted(link.target)}{self._hint(link.target)}"
            return BROKEN_LINK.at(note.path, link.line, problem, state if self._strict else WARN)  # A click makes it.
        visible = list(filter(self._workspace.tree.holds, found))
        if len(visible) > 1:
            return AMBIGUOUS_LINK.at(note.path, link.line, f"{_quoted(link.target)} can mean {', '.join(visible[:5])}")
        target = self._load(found[0]) if link.anchor and is_note(found[0]) else None
        if target and not target.has_anchor(link.anchor):
            part = "block" if link.anchor.startswith("^") else "heading"
            return BROKEN_LINK.at(note.path, link.line, f"{target.path} has no {part} {_quoted(link.anchor)}", state)
        return None

    def _is_exempt(self, link: Link) -> bool:
        path = posixpath.normpath(link.target).lstrip("./")
        return bool(
            _PLACEHOLDER.search(link.target + link.anchor)
            or (_DATE.fullmatch(link.target) and not self.resolver.candidates(link.target))  # A click makes that note.
            or (
                link.anchor.startswith("^") and self._workspace.layout.holds_entries(f"{path}.md")
            )  # It may be forgotten.
            or ("/" in path and not self._workspace.tree.holds(path))
        )

    def _is_linked(self, note: Note) -> bool:
        """Whether it is at either end of a link between two notes."""
        others = (self._load(path) for path in self._may_link_to(note.path) if is_note(path) and path != note.path)
        is_source = any(target != note.path and is_note(target) for target in self._targets(note))
        return is_source or any(note.path in self._targets(other) for other in others if other)

    def _targets(self, note: Note) -> Iterator[str]:
        return filter(None, (target_of(link, note.path, self.resolver) for link in note.markdown.links))

    @cached_property
    def _may_link_to(self) -> Callable[[str], list[str]]:
        return Reader(self._workspace.tree).link_finder(self._listing.stamps)


@once_for_each_note
def _what_to_check(note: Note, policy: Policy) -> tuple[list[Link], bool]:
    """Its links that must lead somewhere, and whether it is a wiki note with none out, as in Obsidian's graph."""
    path, place, markdown = note.path, policy.place_of(note.path), note.markdown
    is_exempt = place.is_history or place == kinds.TEMPLATE or note.value("imported") or is_copied(note)
    links = [] if is_exempt else [link for link in markdown.links if not markdown.is_in_comment(link.start)]
    return links, not (
        any(map(_leads_to_notes, markdown.links))
        or not place.is_wiki
        or not policy.kind_of(note).is_wiki
        or is_start_page(path)
        or stem_of(path).endswith(" reflection")
        or _DATE.fullmatch(path)
        or is_conflict_copy(path)
    )


def is_copied(note: Note) -> bool:
    """Whether it was ingested or clipped. Its words and links are then those of another place."""
    marks = (*note.listed_tags, *note.path.split("/")[:-1])
    return bool(note.value("ingested")) or any(mark.lower().strip("_") in _CLIPPINGS for mark in marks)


def _leads_to_notes(link: Link) -> bool:
    """Whether a link leads to a note, or to a view of notes."""
    return bool(link.target) and (link.target.endswith((".base", ".canvas")) or not _ATTACHMENT.search(link.target))


def _quoted(text: str) -> str:
    return repr(masked(text)[0][:120])
