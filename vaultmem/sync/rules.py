"""What the vault's rules say about a tree: which paths are its own, what is forgotten, and what may be pulled."""

import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial

from vaultmem.base import kinds
from vaultmem.base.encoding import decode
from vaultmem.base.errors import InvalidSettings, Refused, UnreadableNote
from vaultmem.base.layout import TOMBSTONES, Layout, below
from vaultmem.base.places import VAULT_FILE
from vaultmem.base.scopes import TEAM
from vaultmem.base.settings.loading import check_vault_settings, read_values
from vaultmem.base.settings.schema import FORMAT, VaultSettings
from vaultmem.entries.file import EntryFile
from vaultmem.entries.tombstones import Tombstones, tombstones_path
from vaultmem.sync.filters import Filters, Locked
from vaultmem.sync.objects import Blob, Files, Objects, assign, differing

_UNSAFE_NAME = re.compile(r"\.{0,2}|(?:\.git|git~1)[. ]*(?::.*)?", re.IGNORECASE | re.DOTALL)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Rules:
    """The vault's layout, settings and tombstones, applied to git trees.

    Paths count from the top of the repository. `prefix` is "" or a nested vault's folder with its slash.
    """

    def __init__(self, objects: Objects, filters: Filters, layout: Layout, prefix: str) -> None:
        self.objects = objects
        self.filters = filters
        self.layout = layout
        self.prefix = prefix
        self.settings_path = prefix + VAULT_FILE

    def inside(self, path: str) -> bool:
        """Whether a path of the repository lies in the vault."""
        return path.startswith(self.prefix)

    def local(self, path: str) -> str:
        """A path of the repository, counted from the vault's root instead."""
        return path.removeprefix(self.prefix)

    def owner_of(self, path: str) -> str | None:
        return self.layout.owner_of(self.local(path)) if self.inside(path) else None

    def holds_entries(self, path: str) -> bool:
        return self.inside(path) and self.layout.holds_entries(self.local(path))

    def is_shared_page(self, path: str) -> bool:
        """Whether a path is the whole team's note or attachment: no operator's, person's or site's, and no setting."""
        local_path = self.local(path)
        if not self.inside(path) or path == self.settings_path or "/." in f"/{local_path}":
            return False
        return self.layout.scope_of(local_path) == TEAM and not self.owner_of(path)

    def tombstones(self, owner: str) -> str:
        """The path of an owner's file of tombstones."""
        return self.prefix + tombstones_path(owner)

    def forgotten(self, files: Files, owner: str) -> Tombstones:
        """An owner's tombstones in a tree. A missing or unreadable file gives none."""
        own = self._bytes_of(files, self.tombstones(owner))
        of_colleagues = [self._bytes_of(files, path) for path in self._tombstone_files(files, owner)]
        with suppress(UnreadableNote):
            return Tombstones(owner, own, self.layout, of_colleagues)
        return Tombstones(owner, b"", self.layout)

    def forgotten_in(self, tombstones_of: Callable[[str], Tombstones], path: str, blob: Blob | None) -> set[str]:
        """The ids of the forgotten entries in one version of a file."""
        owner = self.owner_of(path)
        with suppress(UnreadableNote, Locked):
            if blob and owner and (forgotten := tombstones_of(owner)) and path != self.tombstones(owner):
                entries = EntryFile(self.local(path), self.filters.read(path, blob), self.layout).entries
                return {entry.id for entry in entries if forgotten.covers(entry)}
        return set()

    def _tombstone_files(self, files: Files, owner: str) -> list[str]:
        """The files of tombstones in a tree that can cover an owner's entries. Any operator's can cover another's."""
        operators = self.layout.folders.operators
        if not below(owner, operators):
            return [path for path in [self.tombstones(owner)] if path in files]
        start, end = f"{self.prefix}{operators}/", f"/{TOMBSTONES}"
        return [path for path in files if path.endswith(end) and path.startswith(start)]

    def _bytes_of(self, files: Files, path: str) -> bytes:
        with suppress(Locked):
            return self.filters.read(path, blob) if (blob := files.get(path)) and blob.is_regular else b""
        return b""

    def purged(self, files: Files, clean: Files) -> Files:
        """A tree without its forgotten entries. `clean` is one known to hold none, so only changes are read."""
        paths_by_owner = self._paths_to_purge(files, clean)
        to_read = []
        for owner, paths in paths_by_owner.items():
            to_read += [*paths, *self._tombstone_files(files, owner)]
        self.filters.prefetch(to_read)
        result = dict(files)
        for owner, paths in paths_by_owner.items():
            forgotten = self.forgotten(files, owner)
            for path in paths:
                with suppress(UnreadableNote, Locked):  # A locked clone cannot read these entries either.
                    assign(result, path, self._purged_blob(path, files[path], forgotten))
        return result

    def _paths_to_purge(self, files: Files, clean: Files) -> dict[str, list[str]]:
        """By owner, the files of entries that have changed since `clean`, or whose tombstones have."""
        changed = set(differing(files, clean))
        if not changed:
            return {}
        paths_by_owner: dict[str, list[str]] = {}
        tombstone_files = cache(partial(self._tombstone_files, files))
        for path, blob in files.items():
            owner = self.owner_of(path)
            if not owner or not tombstone_files(owner):
                continue
            has_changed = path in changed or not changed.isdisjoint(tombstone_files(owner))
            if has_changed and blob.is_regular and self.holds_entries(path):
                paths_by_owner.setdefault(owner, []).append(path)
        return paths_by_owner

    def _purged_blob(self, path: str, blob: Blob, forgotten: Tombstones) -> Blob | None:
        """One file without its forgotten entries. None if that empties it, though the hot cache always stays."""
        file = EntryFile(self.local(path), self.filters.read(path, blob), self.layout)
        if not forgotten.purge(file):
            return blob
        if file.entries or file.kind == kinds.HOT:
            return self.filters.write(path, blob.mode, file.encode())
        return None

    def parse_settings(self, data: bytes) -> VaultSettings:
        """The settings in the bytes of a vaultmem.toml. Raises InvalidSettings."""
        file = self.objects.scratch_name()
        file.write_bytes(data)
        try:
            return check_vault_settings(read_values(file))
        except InvalidSettings as error:
            with suppress(ValueError, TypeError, UnreadableNote):  # A later format need not fit today's settings.
                if (format := tomllib.loads(decode(data)[0]).get("format", 0)) > FORMAT:
                    return VaultSettings(format=format)
            raise InvalidSettings(error.problem.replace(str(file), VAULT_FILE), error.cure) from None

    def check_incoming_settings(self, base: Files, theirs: Files) -> None:
        """Refuse settings that must not be pulled, and take on the folders that they name."""
        blob = theirs.get(self.settings_path)
        if not blob or blob == base.get(self.settings_path):
            return
        try:
            if not blob.is_regular:
                raise InvalidSettings("It is not a plain file.")
            settings = self.parse_settings(self.filters.read(self.settings_path, blob))
        except InvalidSettings as error:
            raise Refused(
                f"the remote's {VAULT_FILE} cannot be used, so nothing was pulled or pushed. {error}",
                "Push the mended file with plain git, then sync again.",
            ) from None
        if settings.format > FORMAT:
            raise Refused(
                f"the remote vault has format {settings.format} and this vaultmem knows format {FORMAT}, so nothing "
                "was pulled or pushed. Your notes are committed locally.",
                "Upgrade vaultmem, then sync again.",
            )
        self.layout = Layout(settings.folders, initialised=True)


def check_paths(paths: Iterable[str]) -> None:
    """Refuse a path that some system would place outside the work tree, or in .git."""
    for path in paths:
        names = re.split(r"[/\\]", _IGNORED_BY_MACOS.sub("", path))
        if any(map(_UNSAFE_NAME.fullmatch, names)):
            raise Refused(
                f"the remote holds the path {path!r}, which could leave the vault or enter .git, so nothing was "
                "pulled or pushed.",
                "Remove it from the remote, then sync again.",
            )
