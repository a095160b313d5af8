"""The pages that a published answer rests on, whether they still say what they said, and newer ones."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import islice

from vaultmem.base.scopes import Scopes
from vaultmem.entries.entry import new_id
from vaultmem.entries.handoff import HandoffNote
from vaultmem.notes.note import Note
from vaultmem.notes.reader import Reader
from vaultmem.notes.similarity import gist_of, share_in, subject_words
from vaultmem.notes.tree import Tree
from vaultmem.writing.frontmatter import with_property
from vaultmem.writing.workspace import Workspace

RESTS_ON = "rests_on"
"""A property of a hand-off. Each of its values is a page's path, a space, and a hash of the page's text."""

_SEEN = "seen:"  # Opens one further value, with the start of a hash for each page that the site had at publishing.
_SEEN_CHARS = 5

_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
_ON_SUBJECT_SHARE = 0.25  # Of a question's words, which a page on its subject holds.
_SUPPORTING_SHARE = 0.5  # Of the words of a question and its answer, which a page that gives that answer holds.
_FIGURE_BONUS = 0.25  # Added to that share if the page has one of the answer's numbers.
_RARE_PAGES = 2  # A word that no more pages have names a subject by itself.
_DAY_SECONDS = 86_400  # Leeway for a hand-off that was dated in another time zone.


def page_hashes_for_question(tree: Tree, question: str, nearest: Sequence[str]) -> list[str]:
    """Before there is an answer: the nearest pages that are on the question's subject."""
    return [_page_hash(page) for page in _on_subject(tree, question, nearest)]


def page_hashes_for_answer(tree: Tree, known: HandoffNote, answer: str) -> list[str]:
    """The nearest page that is on the question's subject, and the page of the site that best holds the answer."""
    figures = set(_FIGURE.findall(answer))

    def support(page: Note) -> float:
        has_figure = not figures.isdisjoint(_FIGURE.findall(page.body))
        return share_in(f"{known.question} {answer}", page.body) + _FIGURE_BONUS * has_figure

    best = max(Reader(tree).each(tree.notes([_site_folder(tree, known)])), key=support, default=None)
    pages = _on_subject(tree, known.question, known.nearest)[:1]
    if best and support(best) >= _SUPPORTING_SHARE:
        pages.append(best)
    return list(dict.fromkeys(map(_page_hash, pages)))


def page_hashes_of(tree: Tree, known: HandoffNote, pages: Iterable[str]) -> list[str]:
    """Of the site's pages that a person has named. Raises NotFound."""
    reader = Reader(tree.within(Scopes((f"site:{known.site_folder}",))))
    return [_page_hash(reader.load(reader.find(page)[0])) for page in pages]


def page_hashes_on_subject(tree: Tree, known: HandoffNote) -> list[str]:
    """Of the pages that speak of its question, and a mark of all. Whoever publishes has had the chance to read them."""
    paths = tree.notes([_site_folder(tree, known)])
    marks = "".join(sorted(map(_mark, Reader(tree).each(paths))))
    return [*map(_page_hash, _pages(tree, _speaking_of(tree, known, paths))), _SEEN + marks]


def unseen_pages(tree: Tree, known: HandoffNote, among: Iterable[str]) -> set[str]:
    """Those whose text is newer than a published answer. For one that was published by hand, the files' times tell."""
    pages = _pages(tree, among)
    for value in known.note.values(RESTS_ON):
        if value.startswith(_SEEN):
            seen = {value[at : at + _SEEN_CHARS] for at in range(len(_SEEN), len(value), _SEEN_CHARS)}
            return {page.path for page in pages if _mark(page) not in seen}
    with suppress(OSError):
        published = (tree.root / known.note.path).lstat().st_mtime
        return {page.path for page in pages if (tree.root / page.path).lstat().st_mtime > published}
    return set()


def mark_outdated(workspace: Workspace, known: HandoffNote, page: str) -> None:
    """Let it rest on a hash that the page never has. So it is outdated for all, until it is published again."""
    path = known.note.path
    with workspace.change(sync=False) as change:
        if change.read(path) == known.note.source.encode():  # Staff may just have published it again.
            change.put(path, with_property(known.note, RESTS_ON, [*known.note.values(RESTS_ON), f"{page} newer"]))


def outdating_pages(tree: Tree, known: HandoffNote, among: Iterable[str] | None = None) -> tuple[str, ...]:
    """The pages under a published answer that have changed or gone, and newer ones that speak of its question.

    Those are looked for `among` some paths, or else in the whole site.
    """
    if not known.is_published:
        return ()
    hashes = {page_hash: page_hash.rpartition(" ")[0] for page_hash in known.note.values(RESTS_ON) if " " in page_hash}
    current = set(map(_page_hash, _pages(tree, hashes.values())))
    changed = [path for page_hash, path in hashes.items() if page_hash not in current]
    folder = _site_folder(tree, known)
    paths = tree.notes([folder]) if among is None else [path for path in among if path.startswith(f"{folder}/")]
    unseen = (path for path in dict.fromkeys(paths) if path not in hashes.values())
    return (*changed, *_speaking_of(tree, known, unseen, since=known.note.value("date")))


def _site_folder(tree: Tree, known: HandoffNote) -> str:
    return f"{tree.layout.folders.sites}/{known.site_folder}"


def _speaking_of(tree: Tree, known: HandoffNote, paths: Iterable[str], since: str = "") -> Iterator[str]:
    """The pages on a question's subject that were written on that day or later.

    One paragraph of such a page has most of its words, or the page names its thing, as hardly any other page does.
    The thing is the question's last word, or one that the answer repeats.
    """
    gist, subject = gist_of(known.question)[1:], subject_words(known.question)
    words = set(gist)
    in_order = [word for word in gist if word in subject]
    telling = {*in_order[-1:], *subject_words(known.answer).intersection(in_order)}

    @cache
    def is_rare(word: str) -> bool:
        holders = (
            path
            for path in tree.notes([_site_folder(tree, known)])
            if any(word in each for each in _paragraphs_of(tree, path))
        )
        return len(list(islice(holders, _RARE_PAGES + 1))) <= _RARE_PAGES

    for path in paths:
        with suppress(OSError):
            written = (tree.root / path).lstat().st_mtime
            if datetime.fromtimestamp(written + _DAY_SECONDS, UTC).isoformat() < since:
                continue
            paragraphs = _paragraphs_of(tree, path)
            has_most = any(2 * len(words & each) > len(words) for each in paragraphs)
            if has_most or any(is_rare(word) for each in paragraphs for word in telling & each):
                yield path


def _paragraphs_of(tree: Tree, path: str) -> list[set[str]]:
    return _paragraphs(tree, path, (tree.root / path).lstat().st_mtime)


@lru_cache(maxsize=2000)
def _paragraphs(tree: Tree, path: str, written: float) -> list[set[str]]:
    """The words of each. A list of hand-offs asks for every page again and again, until it is `written` anew."""
    texts = (text for page in Reader(tree).each([path]) for text in page.without_comments().body.split("\n\n"))
    return [set(gist_of(text)[1:]) for text in texts]


def _on_subject(tree: Tree, question: str, paths: Sequence[str]) -> list[Note]:
    return [page for page in _pages(tree, paths) if share_in(question, page.body) >= _ON_SUBJECT_SHARE]


def _pages(tree: Tree, paths: Iterable[str]) -> Iterator[Note]:
    """The paths come from a note, so only those among the sites' pages are read."""
    top = f"{tree.layout.folders.sites}/"
    return Reader(tree).each(path for path in paths if path.startswith(top) and "\0" not in path and tree.notes([path]))


def _mark(page: Note) -> str:
    """Of its text alone, since a page that has moved says nothing new."""
    return _page_hash(page).rpartition(" ")[2][:_SEEN_CHARS]


def _page_hash(page: Note) -> str:
    """An ingest rewrites a page's properties, and an editor its line ends. Neither changes what it says."""
    return f"{page.path} {new_id(*page.without_comments().body.split(), '')}"
