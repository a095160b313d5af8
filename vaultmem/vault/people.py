"""The facade's operations on people as a whole: listing, importing, exporting, merging and expiring."""

import os
from dataclasses import dataclass
from typing import Unpack

from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.places import expanded
from vaultmem.handoffs.staff import Handoff, Handoffs
from vaultmem.memory.people.export_files import Hints, Text, read_export, texts_in
from vaultmem.memory.people.facts import Fact, stray_folder, stray_warnings
from vaultmem.memory.people.importing import MessageImport, import_messages
from vaultmem.memory.people.merging import merge_people, unmerge_person
from vaultmem.memory.people.messages import ExpiryReceipt, Message, expire_messages
from vaultmem.memory.people.person import Person, PersonList, list_people
from vaultmem.notes.reader import Reader
from vaultmem.notes.tree import has_text, is_note
from vaultmem.writing.change import Receipt, WriteOptions
from vaultmem.writing.workspace import Workspace


@dataclass(frozen=True)
class PersonExport:
    """All that is kept of one person."""

    person: str
    facts: tuple[Fact, ...]
    """With the replaced ones."""
    messages: tuple[Message, ...]
    handoffs: tuple[Handoff, ...]
    """Without the others who asked the same."""
    notes: dict[str, str]
    """By path, the text of each note and document in their folder."""
    warnings: tuple[str, ...]
    files: tuple[str, ...] = ()
    """The paths of the documents and attachments in their folder."""


class People:
    """Everyone whom the vault remembers, within the caller's scopes."""

    def __init__(self, workspace: Workspace) -> None:
        workspace.check_initialised()
        self._workspace = workspace

    def list(self) -> PersonList:
        """Everyone of whom something is kept, with the day of their last message."""
        return list_people(self._workspace)

    def export(self, person: str) -> PersonExport:
        """All that is kept of a person: facts with their history, messages, hand-offs and notes."""
        self._check(person)
        workspace, layout = self._workspace, self._workspace.layout
        theirs = Person(workspace, person)
        facts, messages = theirs.facts.list(history=True).facts, theirs.messages.list().entries
        handoffs = Handoffs(workspace, askers=[person]).list(all=True).handoffs
        tree, warnings = workspace.tree, []
        folders = filter(None, [tree.person_folder(person), stray_folder(tree, person)])
        paths = [path for path in tree.files(folders) if not layout.holds_entries(path)]
        notes = {}
        for path in filter(has_text, paths):
            try:
                notes[path] = Reader(tree).read(path, None).text
            except UnreadableNote as error:
                warnings.append(f"{path} is not in this export: {error}")
        files = tuple(path for path in paths if not is_note(path))
        if not (facts or messages or handoffs or paths):
            raise NotFound(f"nothing is kept of {person!r} on this clone.", "Check the id with `vaultmem person list`.")
        warnings += [f"also hand over these files themselves: {', '.join(files)}."] if files else []
        warnings += stray_warnings(tree, person)
        warnings += [] if tree.scopes.allows("sites") else ["hand-offs outside your scopes are left out."]
        return PersonExport(person, facts, messages, handoffs, notes, tuple(warnings), files)

    def merge(self, person: str, into: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Move all that is kept of `person` to the id `into`, which may be new. The old id then leads there."""
        self._check(person, into)
        return merge_people(self._workspace, person, into, options)

    def unmerge(self, person: str, **options: Unpack[WriteOptions]) -> Receipt:
        """Undo the merge of this id: it gets back what was moved, and what was written under it since."""
        self._check(person)
        return unmerge_person(self._workspace, person, options)

    def expire_messages(
        self,
        older_than: int,
        person: str | None = None,
        *,
        yes: bool = False,
        dry_run: bool = False,
        **options: Unpack[WriteOptions],
    ) -> ExpiryReceipt:
        """Forget the messages that are older than this many days: everyone's, or one person's.

        Without `yes` it is refused, with the count. Facts stay, and so does what an open hand-off quotes.
        """
        self._check(person)
        if not self._workspace.tree.scopes.reaches("person"):
            self._workspace.tree.scopes.only("people")  # Or it would seem that no message is that old.
        return expire_messages(self._workspace, older_than, person, options, yes=yes, dry_run=dry_run)

    def import_file(
        self,
        file: str | os.PathLike[str],
        person: str | None = None,
        speaker: str | None = None,
        dates: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> MessageImport:
        """As `import_text`, from a file, a ZIP archive, or the folder that one was unpacked to."""
        self._check(person)
        export = read_export(texts_in(expanded(file)), Hints(person, speaker, dates), self._workspace.clock)
        return import_messages(self._workspace, export, options)

    def import_text(
        self,
        text: str,
        person: str | None = None,
        speaker: str | None = None,
        dates: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> MessageImport:
        """Keep the messages of JSONL, a WhatsApp chat, or the conversations.json of ChatGPT or Claude.ai.

        Those that are there already are skipped. For WhatsApp, `speaker` is the person's name in the chat, and `dates`
        is dmy, mdy or ymd.
        """
        self._check(person)
        export = read_export([Text(text)], Hints(person, speaker, dates), self._workspace.clock)
        return import_messages(self._workspace, export, options)

    def _check(self, *people: str | None) -> None:
        """Raise unless each is an id within the scopes."""
        for person in people:
            if person is not None:
                self._workspace.tree.check_person(person)
