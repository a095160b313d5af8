"""What a site sets in its `_instructions.md`: the bot's own sentences, a tone, and how long a customer waits."""

import re
from datetime import timedelta
from pathlib import Path

from vaultmem.answers.languages import LANGUAGES, language_of
from vaultmem.notes.reader import Reader
from vaultmem.notes.tree import Tree

INSTRUCTIONS_NOTE = "_instructions.md"
_WAIT, _WAIT_MINUTES = "wait_minutes", 15
_MINUTES = re.compile(r"(\d{1,7}(?:[.,]\d{1,2})?) ?(?:m|min\w*\.?)?", re.IGNORECASE)
_SAMPLE_PAGES, _SAMPLE_CHARS = 10, 400
_LANGUAGES_OF_PAGES: dict[tuple[Path, int], str] = {}
"""By a site's folder, and the time when a page last came or went."""


class Instructions:
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        self._folder = folder
        notes = Reader(tree).each([f"{folder}/{INSTRUCTIONS_NOTE}"])
        # A crawled page of that name is somebody else's text, and instructs nobody.
        self._note = next((note for note in notes if not note.value("ingested")), None)

    @property
    def for_model(self) -> str:
        return self._note.without_comments().body.strip() if self._note else ""

    @property
    def language(self) -> str:
        """For a message that shows none, such as "ok": the site's own choice, or else that of its pages."""
        if (chosen := self._value("language")[:2].lower()) in LANGUAGES:
            return chosen
        place = self._tree.root / self._folder
        key = (place, place.stat().st_mtime_ns if place.is_dir() else 0)
        if key not in _LANGUAGES_OF_PAGES:
            paths = self._tree.notes([self._folder])
            sample = Reader(self._tree).each(paths[:: len(paths) // _SAMPLE_PAGES + 1])
            _LANGUAGES_OF_PAGES[key] = language_of(" ".join(page.body[:_SAMPLE_CHARS] for page in sample))
        return _LANGUAGES_OF_PAGES[key]

    def phrase(self, name: str, language: str) -> str:
        """One of the bot's own sentences: the site's for this language, or its one for all, or the built-in one."""
        return self._value(f"{name}_{language}") or self._value(name) or str(LANGUAGES[language]["says"][name])

    @property
    def wait(self) -> timedelta | None:
        """How long the bot stays silent while staff do not answer. None is for ever."""
        given = _MINUTES.fullmatch(self._value(_WAIT))
        return timedelta(minutes=float(given[1].replace(",", ".")) if given else _WAIT_MINUTES) or None

    @property
    def warnings(self) -> list[str]:
        if not self._value(_WAIT) or _MINUTES.fullmatch(self._value(_WAIT)):
            return []
        return [
            f"`{_WAIT}` in {INSTRUCTIONS_NOTE} is no number, so {_WAIT_MINUTES} holds. Give minutes, or 0 for ever."
        ]

    def _value(self, name: str) -> str:
        return self._note.value(name) if self._note else ""
