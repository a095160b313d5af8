"""Whether a changed file may be committed, going by its name, its size, its filter and the secrets in it."""

import codecs
import json
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from vaultmem.base.errors import UnreadableNote
from vaultmem.base.layout import original_of
from vaultmem.notes.text import Source
from vaultmem.notes.tree import is_note
from vaultmem.sync.clone import Clone
from vaultmem.sync.filters import LFS, Locked, encrypts
from vaultmem.sync.objects import Blob, Files, folders_above
from vaultmem.sync.rules import Rules
from vaultmem.writing.secrets import NOT_A_SECRET, unmasked_secrets

_PER_MACHINE = re.compile(
    r"""(?:^|/)(?:
        (?: node_modules | bower_components | site-packages | \.venv | __pycache__
          | \.smart-env | \.smart-connections | \.trash | \.Trash-\d+ | \.obsidian[^/]*/cache
          | \.stversions | \.stfolder | \.dropbox\.cache | \.tmp\.drive(?:down|up)load | @eaDir | \#recycle
          | logseq/(?:bak|version-files|\.recycle) )/
      | (?: \.obsidian[^/]*/(?:cache|workspace|(?:workspace|workspace-mobile|workspaces|graph)\.json)
          | \.DS_Store | Thumbs\.db | desktop\.ini | \.[^/]+\.sw[op] | \.syncthing\.[^/]+\.tmp
          | \.claude/settings\.local\.json )\Z
    )""",
    re.VERBOSE,
)
# What stands in place of a file that is only in the cloud: iCloud, Nextcloud, ownCloud and Resilio.
_PLACEHOLDERS = ((".", ".icloud"), ("", ".nextcloud"), ("", ".owncloud"), ("", ".rsls"))

_BYTES_TO_SCAN = 5_000_000
_REFUSED = "refused"
# In bundled code `token=e.next` is no secret, so only a secret's own shape counts there.
_BUNDLED_CODE = re.compile(r"(?:(?:^|/)\.obsidian[^/]*/.*|\.min)\.(?:js|css)\Z")
_NO_SECRET_IN_A_NOTE = f"If it is no secret, add `%% {NOT_A_SECRET} %%` to its line."
_NO_SECRET_IN_A_FILE = "If it is no secret, commit the file once with git."
_SIZE_CURE = "Shrink it, move it out of the vault, name it in .gitignore, or track it with Git LFS"


def per_machine_part(path: str) -> str | None:
    """The path, or its folder with a slash, if that holds one machine's state or installed packages."""
    if found := _PER_MACHINE.search(path):
        return path[: found.end()]
    return path if _PER_MACHINE.search(original_of(path)) else None


def stands_for(path: str) -> str | None:
    """The path of the real file, if this is the name of a placeholder."""
    folder, slash, name = path.rpartition("/")
    for prefix, suffix in _PLACEHOLDERS:
        if name.startswith(prefix) and name.endswith(suffix) and (real := name[len(prefix) : -len(suffix)]):
            return folder + slash + real
    return None


def placeholder_of(top: Path, path: str) -> str | None:
    """The placeholder that lies in place of a missing file, or of one of its folders."""
    for real in (path, *folders_above(path)):
        folder, slash, name = real.rpartition("/")
        for prefix, suffix in _PLACEHOLDERS:
            placeholder = f"{folder}{slash}{prefix}{name}{suffix}"
            if os.path.lexists(top / placeholder) and not os.path.lexists(top / real):
                return placeholder
    return None


class Screen:
    """Checks working files before they are committed. `warnings` names the secrets that earlier commits hold."""

    def __init__(self, clone: Clone, rules: Rules, max_file_mb: float) -> None:
        self._clone, self._rules = clone, rules
        self._max_file_mb = max_file_mb
        self.max_bytes = max_file_mb * 1_000_000
        self._refused: dict[str, int] = json.loads(clone.read_state(_REFUSED) or "{}")
        self.warnings: list[str] = []

    def remember_refused(self, path: str, size: int) -> None:
        """Leave out a file that the remote found too large, for as long as it is no smaller."""
        self._refused[path] = size
        self._clone.write_state(_REFUSED, json.dumps(self._refused))

    def objections(self, paths: list[str], committed: Files) -> dict[str, str]:
        """By path, the cause and cure for each of these files that must stay behind."""
        filters = self._rules.filters.names(paths)
        found = {}
        for path in paths:
            try:
                reason = self._objection(path, filters.get(path, ""), committed)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError:
                reason = "it cannot be read. Check its permissions."
            if reason:
                found[path] = reason
        return found

    def has_new_secret(self, path: str, blob: Blob, pushed: Files) -> bool:
        """Whether a version that is committed already holds a secret for which it should have stayed behind."""
        return bool(self._secret_objection(path, self._clone.objects.read(blob), pushed))

    def _objection(self, path: str, filter_name: str, committed: Files) -> str | None:
        file = self._clone.checkout.top / path
        status = os.lstat(file)
        if not stat.S_ISREG(status.st_mode):
            return None
        is_set_up = self._rules.filters.is_set_up(filter_name)
        if filter_name == LFS and not is_set_up:
            return "it belongs in Git LFS, which is not set up here. Install git-lfs and run `git lfs install`."
        if encrypts(filter_name) and not is_set_up:
            return "it must be encrypted, and this clone is locked. Move it away, run `git-crypt unlock`, move it back."
        if filter_name != LFS and status.st_size > self.max_bytes:
            return f"it is over {self._max_file_mb:g} MB. {_SIZE_CURE}. The limit is the setting sync.max_file_mb."
        if filter_name != LFS and status.st_size >= self._refused.get(path, float("inf")):
            return f"the remote refused it as too large. {_SIZE_CURE}. If the remote takes it now, commit it with git."
        with open(file, "rb") as opened:
            data = opened.read(_BYTES_TO_SCAN)
        return None if encrypts(filter_name) else self._secret_objection(path, data, committed)

    def _secret_objection(self, path: str, data: bytes, tree: Files) -> str | None:
        """A secret keeps a file back, unless it is committed already: in this file, or in the note that was moved."""
        text, name, committed = _text(data), self._rules.local(path), tree.get(path)
        by_shape = bool(_BUNDLED_CODE.search(path)) or self._rules.layout.is_public(name)
        old_text = self._committed_text(path, committed) if is_note(path) and text else ""
        old_lines = set(old_text.splitlines())
        added = "\n".join(line for line in text.splitlines() if line not in old_lines)
        secrets = {added[start:end]: kind for start, end, kind in unmasked_secrets(added, by_shape=by_shape)}
        if not secrets:
            return None
        old_text = old_text or self._committed_text(path, committed)
        if not committed and is_note(path):
            old_text = self._text_of_deleted_notes(tree)
        if new_kinds := [kind for secret, kind in secrets.items() if secret not in old_text]:
            cure = _NO_SECRET_IN_A_NOTE if is_note(path) else _NO_SECRET_IN_A_FILE
            return f"it holds what looks like a {new_kinds[0]}. Take that out, or name the file in .gitignore. {cure}"
        self.warnings.append(f"{name} holds what looks like a secret, committed earlier. If it is one, revoke it.")
        return None

    def _text_of_deleted_notes(self, tree: Files) -> str:
        top = self._clone.checkout.top
        gone = [path for path in tree if is_note(path) and not os.path.lexists(top / path)]
        return "\n".join(self._committed_text(path, tree[path]) for path in gone)

    def _committed_text(self, path: str, blob: Blob | None) -> str:
        with suppress(Locked):
            return _text(self._rules.filters.read(path, blob)[:_BYTES_TO_SCAN]) if blob and blob.is_regular else ""
        return ""


def _text(data: bytes) -> str:
    """The text of a file or of its beginning. Binary data has none."""
    if b"\0" in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ""
    if len(data) == _BYTES_TO_SCAN and b"\0" not in data:
        data = data.rpartition(b" ")[0] or data  # Not in the middle of a character.
    with suppress(UnreadableNote):
        return Source.of(data).text
    return data.decode(errors="replace")  # A damaged note shows its secrets all the same.
