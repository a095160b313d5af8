"""What a path says about a note: its scope, its kind, and whether it is a sync tool's conflict copy."""

import os
import re
from functools import lru_cache

from vaultmem.base import kinds
from vaultmem.base.kinds import KINDS, Kind
from vaultmem.base.names import file_name
from vaultmem.base.scopes import TEAM, Scopes
from vaultmem.base.settings.schema import Folders

HOT = kinds.HOT.in_operator_folder
RULES = kinds.RULES.in_operator_folder
LOG = kinds.LOG.in_operator_folder
EPISODES = kinds.EPISODE.in_operator_folder
SESSIONS = kinds.SESSION.in_operator_folder
FACTS = kinds.FACT.in_person_folder
MESSAGES = kinds.MESSAGE.in_person_folder
TOMBSTONES = kinds.TOMBSTONE.in_person_folder
RETRACTIONS = kinds.RETRACTION.in_operator_folder
MERGED = kinds.MERGE.in_person_folder
DISTILLED = kinds.DISTILLED.in_person_folder

_OPERATOR_KINDS = {kind.in_operator_folder: kind for kind in KINDS if kind.in_operator_folder}
_PERSON_KINDS = {kind.in_person_folder: kind for kind in KINDS if kind.in_person_folder}

KNOWN_PATHS = 10_000
"""For so many, a kind is worked out once. One command may ask ten times for each."""
TRASH = ".trash"
"""Obsidian's own. Each write that uses it makes a folder there, in which a file keeps its path."""
GUIDES = ("AGENTS.md", "AGENTS.vaultmem.md")
"""The guide for agents, and its name in a vault that has an AGENTS.md of its own."""

_CONFLICT_MARKS = (
    r" \(conflict [0-9a-f]{6,}\)",  # Ours.
    r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?",  # Syncthing.
    # Dropbox, Nextcloud, Obsidian Sync and Seafile, in their languages. The device's name may hold brackets.
    r" ?\((?:[^()/]{0,99} )?(?:conflicted copy|copia en conflicto|c[oó]pia em conflito|copie en conflit"
    r"|in konflikt stehende kopie|konfliktkopie|case conflict|sfconflict)\b(?:[^()/]|\([^()/]*\))*\)(?: \(\d+\))?",
    r"_conflict-\d{8}-\d{6}",  # ownCloud.
    r"_(?-i:BACKUP|BASE|LOCAL|REMOTE)_\d{3,7}",  # git mergetool.
)
_CONFLICT_MARK = re.compile(rf"(?:{'|'.join(_CONFLICT_MARKS)})(?=(?:\.[^./]+)*(?:/|\Z))", re.IGNORECASE)
_OBSIDIAN_GIT_REPORT = "conflict-files-obsidian-git.md"
_MAX_NAME_BYTES = 220  # Disks hold 255, and the mark needs the rest.


def below(path: str, folder: str) -> list[str]:
    """The parts of a path under a folder, or none if it lies elsewhere."""
    return path[len(folder) + 1 :].split("/") if path.startswith(folder + "/") else []


class Layout:
    """A vault's folders. In a folder of Markdown with no vaultmem.toml, everything is wiki."""

    def __init__(self, folders: Folders, *, initialised: bool) -> None:
        self.folders = folders
        self.initialised = initialised
        self.private_folders = (folders.people, folders.sites, folders.handoffs)
        """Those that lie outside the team's scope."""
        by_folder = {f"{getattr(folders, kind.folder)}/": kind for kind in KINDS if kind.folder}
        self._kinds = sorted(by_folder.items(), key=lambda item: -len(item[0]))  # The innermost folder decides.
        self.kind_of = lru_cache(KNOWN_PATHS)(self._kind_of)

    def scope_of(self, path: str) -> str:
        """`team`, `person:FOLDER`, `site:FOLDER` or `staff:FOLDER`."""
        if self.initialised:
            folders = self.folders
            for folder, prefix in ((folders.people, "person"), (folders.sites, "site"), (folders.handoffs, "staff")):
                if len(parts := below(path, folder)) > 1:
                    return f"{prefix}:{parts[0]}"
        return TEAM

    def folders_of(self, scopes: Scopes) -> tuple[str, ...]:
        """The folders that hold all notes of these scopes. "" is the whole vault."""
        if not scopes.names or TEAM in scopes.names:
            return ("",)
        found: list[str] = []
        for name in scopes.names:
            group, _, owner = name.partition(":")
            top = getattr(self.folders, {"person": "people", "site": "sites", "staff": "handoffs"}.get(group, group))
            found.append(f"{top}/{owner}" if owner else top)
        return tuple(found)

    def is_public(self, path: str) -> bool:
        """Whether it lies among a site's pages, which are there to be told to anyone."""
        return self.initialised and bool(below(path, self.folders.sites))

    def _kind_of(self, path: str) -> Kind:
        """The kind that follows from a note's place. `Policy.kind_of` also reads its `type` property."""
        if not self.initialised:
            return kinds.WIKI
        for folder, known in ((self.folders.operators, _OPERATOR_KINDS), (self.folders.people, _PERSON_KINDS)):
            if len(parts := below(path, folder)) > 1:
                # A conflict copy holds the same entries as its original, and forgetting must reach them.
                return known.get(parts[1]) or known.get(original_of(parts[1]), kinds.WIKI)
        if below(path, self.folders.handoffs)[1:] == [TOMBSTONES]:
            return kinds.TOMBSTONE
        return next((kind for folder, kind in self._kinds if path.startswith(folder)), kinds.WIKI)

    def folder_for(self, kind: Kind) -> str:
        """Where a new wiki note of this kind goes."""
        if kind == kinds.SOURCE:
            return f"{self.folders.wiki}/sources"
        return str(getattr(self.folders, kind.folder or "wiki"))

    def holds_entries(self, path: str) -> bool:
        return path[-3:].lower() == ".md" and self.kind_of(path).holds_entries

    def owner_of(self, path: str) -> str | None:
        """The folder of the operator or the person that a path belongs to."""
        if not self.initialised:
            return None
        for folder in (self.folders.operators, self.folders.people):
            if len(parts := below(path, folder)) > 1:
                return f"{folder}/{parts[0]}"
        return None

    @property
    def personal_folders(self) -> tuple[str, ...]:
        """Where customers' words are kept. A vault may keep these out of git."""
        return (self.folders.people, self.folders.handoffs) if self.initialised else ()

    def is_personal(self, path: str) -> bool:
        return any(below(path, folder) for folder in self.personal_folders)

    def handoff_folder(self, site: str) -> str:
        return f"{self.folders.handoffs}/{file_name(site)}"

    def operator_folder(self, operator: str) -> str:
        return f"{self.folders.operators}/{file_name(operator)}"


def is_conflict_copy(path: str) -> bool:
    """Whether it is the second version of a file, which a sync tool kept when two edits clashed."""
    return path == _OBSIDIAN_GIT_REPORT or _CONFLICT_MARK.search(path) is not None


def original_of(path: str) -> str:
    """The path of the file that a conflict copy was made of. Any other path is its own original."""
    return _CONFLICT_MARK.sub("", path)


def conflict_copy(path: str, digest: str) -> str:
    """Our name for the copy of `path` whose content has this hash. It is the same on every clone."""
    folder, slash, name = path.rpartition("/")
    stem, suffix = os.path.splitext(name)
    while len(os.fsencode(stem + suffix)) > _MAX_NAME_BYTES and stem:
        stem = stem[:-1]
    return f"{folder}{slash}{stem} (conflict {digest}){suffix}"
