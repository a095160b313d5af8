"""From transcripts to entries: each turn exactly once, however often this runs."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import gettempdir
from typing import BinaryIO, TypeVar

from vaultmem.base.clock import Clock, stamp
from vaultmem.base.encoding import without_surrogates
from vaultmem.base.errors import NotFound, UnreadableNote
from vaultmem.base.names import project_key
from vaultmem.base.places import expanded
from vaultmem.base.progress import Progress, no_progress
from vaultmem.base.results import Skipped
from vaultmem.base.settings.loading import machine_warnings
from vaultmem.clients.bookmarks import Bookmark, Bookmarks, tail_of
from vaultmem.clients.events import EXCLUDED, NO_CONVERSATION, NO_TIME, UNREAD_TURNS
from vaultmem.clients.memsearch import folder_of_daily_file, memsearch_drafts
from vaultmem.clients.opt_out import pass_over, passed_over, prompt_id
from vaultmem.clients.protocol import Client, Transcript
from vaultmem.clients.registry import CLIENTS, DEFAULT_CLIENT
from vaultmem.clients.workplace import Workplace, Workplaces, is_named_by
from vaultmem.entries.entry import new_id
from vaultmem.memory.intake import CaptureReport, Intake, SentTurn
from vaultmem.memory.turns import Draft, Extract, RewindMark, Turn, extract_of, learn_secrets, turn_id
from vaultmem.models.chat import TASK_MARK
from vaultmem.writing.likely_secrets import Masker

_BATCH_BYTES = 200_000
"""Well below a server's limit for a body."""

Item = TypeVar("Item")
_BATCH_TURNS = 200
_READER_VERSION = 4
"""Raise it when turns are read in a new way, so that each transcript is read once more."""


class Destination:
    """The vault that one run of `capture` fills."""

    def __init__(
        self,
        place: Path,
        intake: Intake,
        project: str | None,
        progress: Progress = no_progress,
        *,
        dry_run: bool = False,
    ) -> None:
        """`place` stands for the vault in this machine's records."""
        self.place = place
        self.project = project
        self.progress = progress
        self.dry_run = dry_run
        self.warnings: dict[str, None] = {}
        self._intake = intake
        self._would_store: set[str] = set()

    def holds(self, id: str, time: str) -> bool:
        """Whether a turn is stored, or was forgotten."""
        return not self._intake.unknown({id: time}).ids

    def store(self, drafts: list[Draft]) -> int:
        """Gives how many were new. A dry run only counts, and sends no text."""
        if not self.dry_run:
            return sum(self.send(turns) for turns in in_batches(map(_as_sent, drafts)))
        unknown = self._intake.unknown({draft.id: stamp(draft.time) for draft in drafts})
        new = set(unknown.ids) - self._would_store
        self._would_store |= new
        return len(new)

    def send(self, turns: list[SentTurn]) -> int:
        report = self._intake.turns(turns)
        self.warnings |= dict.fromkeys(report.warnings)
        return report.captured


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    room = _BATCH_BYTES
    for item in items:
        size = len(json.dumps(vars(item)))
        if batch and size > room:
            yield batch
            batch, room = [], _BATCH_BYTES
        batch.append(item)
        room -= size
    if batch:
        yield batch


def _as_sent(draft: Draft) -> SentTurn:
    sent = SentTurn(draft.id, stamp(draft.time), draft.source, "", draft.project)
    match draft.content:
        case RewindMark(is_rewound):
            return replace(sent, rewound=is_rewound)
        case Extract(text, offset, records, traits):
            return replace(sent, text=without_surrogates(text), offset=offset, records=records, **traits)
        case text:
            return replace(sent, text=without_surrogates(text))


def all_transcripts() -> list[Path]:
    return [path for client in CLIENTS.values() for path in client.transcripts.find_all()]


def unmatched_exclusions(workplaces: Workplaces) -> list[str]:
    """A warning for each pattern of capture.exclude that names no folder here, and no project of any session."""
    unmatched = [pattern for pattern in workplaces.excluded if not os.path.isdir(os.path.expanduser(pattern))]
    for folder in chain([os.getcwd()], _session_folders()):
        if not unmatched:
            break
        workplace = workplaces.at(folder)
        names = [name for connection in workplace.connections for name in (connection.pinned, connection.project)]
        unmatched = [pattern for pattern in unmatched if not workplace.is_excluded([pattern], *names)]
    problem = "matches no folder or project on this machine. Check its spelling."
    return [f"capture.exclude: `{pattern}` {problem}" for pattern in unmatched]


def _session_folders() -> Iterator[str]:
    for client in CLIENTS.values():
        for path in client.transcripts.find_all():
            with suppress(OSError), client.transcripts.open_file(path) as file:
                yield client.transcripts.read(file).first_folder()


def client_of(transcript: Path) -> Client | None:
    """The default client is asked last, as it takes any JSONL file for its own."""
    return next((client for client in reversed(CLIENTS.values()) if client.transcripts.recognises(transcript)), None)


def named_files(given: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files that were named, and the transcripts and daily files in the folders that were."""
    files = []
    for path in (expanded(name).resolve() for name in given):
        if not path.exists() and not ((client := client_of(path)) and client.transcripts.changed_at(path)):
            raise NotFound(
                f"there is no file {path}.", "Name a transcript, or use --all for every connected repository."
            )
        if path.is_dir():
            files += sorted(file for file in path.rglob("*") if file.suffix == ".md" or client_of(file))
        else:
            files.append(path)
    return files


class Capture:
    """One run of `capture`. A transcript that a person names is taken whole, any other only where it is connected."""

    def __init__(self, destination: Destination, workplaces: Workplaces) -> None:
        self._destination = destination
        self._bookmarks = Bookmarks(destination.place)
        self._clock = Clock("")
        self._workplaces = workplaces
        self._only: str | None = None
        """The one project to keep to. Without it, the destination's project, if any, is given to every turn."""
        self._named: set[Path] = set()
        self._of_hook: Workplace | None = None
        self._has_unconnected_turns = False
        self._masker = Masker()
        self._skipped: dict[Skipped, None] = {}
        self._read: set[Path] = set()
        self._passed_over = passed_over()
        self._is_opted_out = False

    def chosen(self, given: Iterable[str | os.PathLike[str]], *, all: bool) -> CaptureReport:
        """Take the files that were named. With none, the current repository's, or with `all` every connected one's."""
        files = named_files([given] if isinstance(given, str | os.PathLike) else given)
        self._named = set(files)
        if given and not all:
            return self.run(files)
        self._only = self._destination.project
        if not all and not self._only:
            self._only = self._workplaces.connected_project(self._workplaces.at(os.getcwd()))
        report = self.run(files + all_transcripts())
        warnings = unmatched_exclusions(self._workplaces)
        if all and self._has_unconnected_turns:
            warnings.append("sessions in repositories that are not connected to this vault were left out.")
        return replace(report, warnings=(*report.warnings, *warnings))

    def of_hook(self, transcript: str, folder: str, *, is_opted_out: bool) -> CaptureReport:
        """Take the transcript of a session that runs in this folder, or else pass over its new turns for good."""
        self._is_opted_out = is_opted_out
        self._of_hook = self._workplaces.at(folder)
        return self.run(named_files([transcript]))

    def run(self, files: list[Path]) -> CaptureReport:
        captured = 0
        for done, file in enumerate(files, 1):
            try:
                captured += self._daily_file(file) if file.suffix == ".md" else self._transcript(file)
            except (OSError, UnreadableNote) as error:
                self._skipped[Skipped(str(file), str(error))] = None
            self._destination.progress("Capturing", done, len(files))
        return CaptureReport(captured, 0, tuple(self._skipped), (*machine_warnings(), *self._destination.warnings))

    def _daily_file(self, file: Path) -> int:
        folder = folder_of_daily_file(file)
        workplace = self._workplaces.at(folder) if folder else None
        drafts = memsearch_drafts(file, self._clock)
        admitted = (self._admitted(draft, file, workplace, str(file.parent)) for draft in drafts)
        return self._store(filter(None, admitted))

    def _transcript(self, path: Path) -> int:
        self._read.add(path.resolve())
        # What was left out is read again once another repository is connected, or the file is named.
        reach = None if path in self._named else sorted({each.folder for each in self._workplaces.connections})
        rules = new_id(repr((_READER_VERSION, self._workplaces.excluded, self._only, reach)))
        bookmark = self._bookmarks.load(path, rules)
        client = client_of(path) or DEFAULT_CLIENT
        with client.transcripts.open_file(path) as file:
            if not self._is_valid(bookmark, file):
                bookmark = Bookmark(bookmark.path, bookmark.rules, known=bookmark.known)
            transcript = client.transcripts.read(file)
            bookmark.folder = bookmark.folder or transcript.first_folder()
            self._masker = Masker()
            for offset in bookmark.hiding:
                for turn in islice(client.transcripts.read(file).turns(offset), 1):
                    learn_secrets(self._masker, turn)
            start = bookmark.turn if transcript.is_within_a_turn(bookmark.end) else bookmark.end
            captured = self._store(self._drafts(client, transcript, start, bookmark, path))
            rewound = transcript.rewound(start)
            if transcript.deletes_turns:
                rewound += bookmark.compare(transcript.turns(start), is_whole=not start)
            captured += self._mark(client, rewound, bookmark.folder, path)
            if transcript.has_unread_turns or Skipped(str(path), NO_TIME) in self._skipped:
                bookmark.turn = bookmark.end = start  # That part is read again, until it is understood.
            if transcript.has_unread_turns:
                self._skipped[Skipped(str(path), UNREAD_TURNS)] = None
            elif not start and transcript.end and not transcript.is_known:
                self._skipped[Skipped(str(path), NO_CONVERSATION)] = None
            bookmark.tail = tail_of(file, bookmark.end)
        if not self._destination.dry_run:
            self._bookmarks.save(bookmark)
        return captured

    def _is_valid(self, bookmark: Bookmark, file: BinaryIO) -> bool:
        """Whether a bookmark still holds. Not if the transcript was rewritten, or a new clone lacks what was stored."""
        if bookmark.tail != tail_of(file, bookmark.end):
            return False
        return not bookmark.last_id or self._destination.holds(bookmark.last_id, bookmark.last_time)

    def _drafts(
        self, client: Client, transcript: Transcript, start: int, bookmark: Bookmark, path: Path
    ) -> Iterator[Draft]:
        """A draft for each turn from an offset on that is finished or has a reply. It moves the bookmark as it goes."""
        is_open = False
        for turn in transcript.turns(start):
            bookmark.turn, is_open = turn.offset, not turn.is_finished
            if self._is_opted_out and turn_id(turn.uuid) not in self._passed_over:
                self._passed_over.add(turn_id(turn.uuid))
                pass_over(turn_id(turn.uuid))
            if learn_secrets(self._masker, turn) and turn.offset not in bookmark.hiding:
                bookmark.hiding.append(turn.offset)
            if (turn.is_finished or turn.replies or turn.approved_plans) and (
                draft := self._draft(client, turn, bookmark.folder, path)
            ):
                bookmark.last_id, bookmark.last_time = draft.id, stamp(draft.time)
                yield draft
        bookmark.end = bookmark.turn if is_open else transcript.end

    def _draft(self, client: Client, turn: Turn, first_folder: str, path: Path) -> Draft | None:
        """The draft for a turn, or None if the turn is not to be kept.

        The reply to a prompt that is all private would give it away, so that turn is left out whole.
        """
        if not turn.asked or turn.asked.startswith(TASK_MARK) or (turn.is_command and not turn.concluded):
            return None
        if self._passed_over & {turn_id(turn.uuid), prompt_id(turn.session, turn.asked)}:
            return None
        draft = self._empty_draft(client, turn, first_folder, path)
        return draft._replace(content=extract_of(self._masker, turn)) if draft else None

    def _mark(self, client: Client, turns: list[Turn], first_folder: str, path: Path) -> int:
        """Tell the vault which turns are rewound. The session's other files are captured first, and counted."""
        if not turns or self._destination.dry_run:
            return 0
        others = [] if self._is_opted_out else client.transcripts.of_session(turns[0].session)
        drafts = [(self._empty_draft(client, turn, first_folder, path), turn) for turn in turns]
        captured = sum(self._transcript(other) for other in others if other.resolve() not in self._read)
        self._store(draft._replace(content=RewindMark(turn.is_rewound)) for draft, turn in drafts if draft)
        return captured

    def _empty_draft(self, client: Client, turn: Turn, first_folder: str, path: Path) -> Draft | None:
        if not (time := self._clock.read(turn.time)):
            self._skipped[Skipped(str(path), NO_TIME)] = None
            return None
        source = f"{client.name}:{turn.session}/{turn.uuid}"
        empty = Draft(turn_id(turn.uuid), time, None, source, "")
        return self._admitted(empty, path, self._workplace_of(turn, first_folder), first_folder, turn.folder)

    def _workplace_of(self, turn: Turn, first_folder: str) -> Workplace | None:
        """Where a turn's work belongs. A step into a subfolder, or into /tmp, is no change of project."""
        folder = turn.folder or first_folder
        if not os.path.isabs(folder):
            return self._of_hook
        workplace = self._workplaces.at(folder)
        is_scratch = not workplace.repository.is_git and Path(folder).is_relative_to(gettempdir())
        if first_folder and not workplace.connections and (is_scratch or Path(folder).is_relative_to(first_folder)):
            workplace = self._workplaces.at(first_folder)
        is_unknown = workplace.is_gone and not workplace.connections
        return (self._of_hook or workplace) if is_unknown else workplace

    def _admitted(self, draft: Draft, path: Path, workplace: Workplace | None, *folders: str) -> Draft | None:
        """The draft with its project, or None if that is not connected, is excluded, or was not asked for."""
        workplaces, pinned = self._workplaces, self._destination.project
        if path not in self._named and not (workplace and workplaces.captures(workplace)):
            self._has_unconnected_turns = True
            return None
        touched = [workplaces.at(folder) for folder in folders if folder] + ([workplace] if workplace else [])
        if any(map(workplaces.excludes, touched)) or is_named_by(workplaces.excluded, pinned):
            self._skipped[Skipped(str(path), EXCLUDED)] = None
            return None
        project = workplaces.project(workplace, claim=not self._destination.dry_run) if workplace else None
        if self._only:
            return draft._replace(project=project) if project_key(project) == project_key(self._only) else None
        return draft._replace(project=pinned or project)

    def _store(self, drafts: Iterator[Draft]) -> int:
        """Store drafts in batches, and count the new ones. A dry run only counts."""
        stored = 0
        while batch := list(islice(drafts, _BATCH_TURNS)):
            stored += self._destination.store(batch)
        return stored
