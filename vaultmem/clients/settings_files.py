"""Editing a coding client's settings files, and keeping them out of the project's repository."""

import copy
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from vaultmem.base.errors import InvalidSettings, Refused, StorageFailed
from vaultmem.base.files import replace_file
from vaultmem.base.git import Git
from vaultmem.base.settings.loading import declared, variable_of
from vaultmem.base.settings.schema import MachineSettings
from vaultmem.clients.events import EVENTS

SERVER = "vaultmem"
"""The name of our MCP server in a client's settings."""
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
SERVER_VARIABLES = (
    *("SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "TZ"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"),
    *_PROXIES,
    *map(str.lower, _PROXIES),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "HF_TOKEN"),
    *("VAULTMEM_CACHE_DIR", "VAULTMEM_CONFIG_DIR"),
    *(variable_of(key) for key, _ in declared(MachineSettings)),
)
"""What the MCP server needs of the user's environment. Some clients pass on only what their settings name."""
_EXCLUDED_BY_US = "# vaultmem connect: these name paths on this machine"

HOOK_SECONDS = 30
"""The time-out that a client is given. Our own are shorter."""
_OUR_HOOK = re.compile(rf"vaultmem'? hook (?:{'|'.join(EVENTS)})\b")
_SKILL_SOURCE = Path(__file__).with_name("skills") / "vaultmem" / "SKILL.md"
"""In a checkout it is a link to the plugin's copy. A wheel holds the file itself."""


class SettingsFile:
    """A file that `connect` changes. It is read at once, and written only by `save`."""

    path: Path
    names_this_machine = True
    """Whether our part of it holds paths, so that it must not be committed."""

    def save(self) -> bool:
        """Says whether anything changed."""
        raise NotImplementedError

    def _write(self, text: str) -> None:
        """A link, as into a repository of dotfiles, stays a link."""
        # Claude Code cuts strings in the middle of an emoji. Its half goes back as the escape that it was.
        replace_file(self.path.resolve(), text.encode(errors="backslashreplace"), mode=0o600)

    def _delete(self) -> None:
        """With the folders that this leaves empty, up to the client's own hidden one."""
        self.path.unlink()
        folders = self.path.parents[:3]
        depth = next((depth for depth, folder in enumerate(folders, 1) if folder.name.startswith(".")), 0)
        with suppress(OSError):
            for folder in folders[:depth]:
                folder.rmdir()


class OwnFile(SettingsFile):
    """A file that is ours as a whole. Without the mark in it, it is the user's, and is left as it is."""

    MARK = "Written by `vaultmem connect`."

    def __init__(self, path: Path, text: str | None, *, names_this_machine: bool = False) -> None:
        """With no text, the file is to be deleted."""
        self.path = path
        self.names_this_machine = names_this_machine
        self._text = text
        self._before = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
        self.is_the_users = self._before is not None and self.MARK not in self._before

    def save(self) -> bool:
        if self.is_the_users or self._text == self._before:
            return False
        if self._text is None:
            self._delete()
        else:
            self._write(self._text)
        return True


class JsonFile(SettingsFile):
    """A JSON settings file that is edited in place."""

    _FORMAT = "JSON"

    def __init__(self, path: Path) -> None:
        """Raises InvalidSettings for a file that could not be written back without loss."""
        self.path = path
        try:
            self.data = self._parse(path.read_bytes() if path.exists() else b"")
        except (OSError, ValueError) as error:
            raise InvalidSettings(
                f"{path} is not valid {self._FORMAT} ({error}), so nothing was changed.", "Mend it first."
            ) from None
        self._before = copy.deepcopy(self.data)
        self.at()

    def _parse(self, content: bytes) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(content.strip() or "{}")
        return data

    def _text(self) -> str:
        return json.dumps(self.data, indent=2, ensure_ascii=False) + "\n"

    def at(self, *keys: str, kind: type = dict) -> Any:
        """The object or list under these keys. It is made if it is missing; `prune` takes it away again."""
        value: Any = self.data
        for depth, key in enumerate(keys, 1):
            empty = kind() if depth == len(keys) else {}
            if isinstance(value, dict) and key not in value:
                value[key] = empty
            value = value[key] if isinstance(value, dict) else None
        if not isinstance(value, kind):
            place = ".".join(keys) or "its top"
            raise InvalidSettings(f"{self.path} has an unexpected value at {place}.", "Mend it first.")
        return value

    def prune(self, *keys: str) -> None:
        for depth in range(len(keys), 0, -1):
            parent = self.at(*keys[: depth - 1])
            if not parent.get(keys[depth - 1]):
                parent.pop(keys[depth - 1], None)

    def has_server(self, *keys: str) -> bool:
        """Whether our MCP server is among those under these keys."""
        value: Any = self.data
        for key in (*keys, SERVER):
            value = value.get(key) if isinstance(value, dict) else None
        return value is not None

    def set_server(self, keys: tuple[str, ...], server: dict[str, Any] | None) -> None:
        """Put our MCP server under these keys, or with None remove it. What the user set in its entry stays."""
        if server:
            entry = dict(self.at(*keys, SERVER)) if self.has_server(*keys) else {}
            wanted = entry | server
            if wanted != entry:
                self.at(*keys)[SERVER] = wanted
        elif self.has_server(*keys):
            del self.at(*keys)[SERVER]
            self.prune(*keys)

    def save(self) -> bool:
        if self.data == self._before:
            return False
        if self._text().strip() not in ("", "{}") or self.path.is_symlink():
            self._write(self._text())
        else:
            self._delete()
        return True


class TomlFile(JsonFile):
    """The same for TOML. Comments and layout are kept."""

    _FORMAT = "TOML"

    def _parse(self, content: bytes) -> dict[str, Any]:
        return tomlkit.parse(content.decode("utf-8-sig"))

    def _text(self) -> str:
        return tomlkit.dumps(self.data).rstrip() + "\n"


class ProjectFiles:
    """What a project's repository does with files in a folder. Outside one, there is nothing to keep them out of."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        prefix, _, exclude = self._git("rev-parse", "--show-prefix", "--git-path", "info/exclude").partition("\n")
        self._prefix = "".join(f"\\{char}" if char in "*?[]\\" else char for char in prefix)
        self._exclude = folder / exclude.strip() if exclude else None

    def _git(self, *arguments: str) -> str:
        """The command's output, or nothing where there is no git or no repository."""
        try:
            return os.fsdecode(Git(self._folder)(*arguments))
        except StorageFailed:
            return ""

    def main_folder(self) -> Path | None:
        """The top of the main worktree, or a bare repository's own folder. None outside a repository."""
        found = self._git("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir").split("\n")
        if len(found) < 3:
            return None
        top, own, common = ((self._folder / line).resolve() for line in found[:3])
        if own == common:
            return top
        return common.parent if common.name == ".git" else common

    def has_worktrees(self) -> bool:
        return self._git("worktree", "list", "--porcelain").count("\nworktree ") > 0

    def tracks(self, name: str) -> bool:
        return bool(self._git("ls-files", "--", name))

    def check_untracked(self, name: str) -> None:
        if self.tracks(name):
            raise Refused(
                f"{name} is committed, and would carry this machine's paths.",
                "`git rm --cached` it, or connect with --user.",
            )

    def keep_out(self, names: list[str], wanted: list[str]) -> Path | None:
        """Have git pass over the wanted ones of these names, in this clone only. Gives the file, if it changed."""
        if not self._exclude:
            return None
        before = self._exclude.read_text(encoding="utf-8", errors="surrogateescape") if self._exclude.exists() else ""
        text = before
        for name in names:
            lines = f"{_EXCLUDED_BY_US}\n/{self._prefix}{name}\n"
            if name not in wanted:
                text = text.replace(lines, "")
            elif lines not in text:
                text += ("\n" if text[-1:] not in ("", "\n") else "") + lines
        if text == before:
            return None
        replace_file(self._exclude, text.encode(errors="surrogateescape"))
        return self._exclude


def our_commands(hooks_file: Path, events: Iterable[str]) -> list[str]:
    """Our hooks in a file of the layout that most clients share: event, groups, handlers."""
    settings = JsonFile(hooks_file)
    groups = (group for event in events for group in settings.at("hooks", event, kind=list))
    return [handler["command"] for group in groups for handler in _handlers(group) if _is_ours(handler)]


def set_hook(settings: JsonFile, event: str, command: str | None, tools: Sequence[str] = (), **options: object) -> None:
    """Make this our one hook for an event, or with None remove ours. With `tools`, it runs for those only.

    It takes the place of an earlier one, since Codex knows the hooks that a user approved by their position.
    """
    groups = settings.at("hooks", event, kind=list)
    matcher = {"matcher": "|".join(tools)} if tools else {}
    waiting = [{**matcher, "hooks": [{"type": "command", "command": command, **options}]}] if command else []
    kept = []
    for group in groups:
        theirs = [handler for handler in _handlers(group) if not _is_ours(handler)]
        if len(theirs) == len(_handlers(group)):
            kept.append(group)
        elif theirs:
            kept.append(group | {"hooks": theirs})
        elif waiting:
            kept.append(waiting.pop())
    groups[:] = kept + waiting
    settings.prune("hooks", event)


def _handlers(group: object) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))


def skill_file(client_folder: Path, *, is_set: bool) -> OwnFile:
    """Our skill, in the folder where a client keeps its settings."""
    text = _SKILL_SOURCE.read_text(encoding="utf-8") if is_set else None
    return OwnFile(client_folder / "skills/vaultmem/SKILL.md", text)


def save_files(files: dict[SettingsFile, str], *, is_set: bool, user: bool) -> list[str]:
    """Save each file, and give a line for each that changed. `files` says what of ours each one holds.

    A project's files name paths on this machine. So nothing is written if one is committed, and git is told to pass
    over them. A committed text of ours, such as the skill, is the team's own, and stays as it is.
    """
    folder = Path.cwd()
    repository = ProjectFiles(folder)
    names = {} if user else {file: file.path.relative_to(folder).as_posix() for file in files}
    saved = dict(files)
    for file, name in names.items():
        if file.names_this_machine and is_set:
            repository.check_untracked(name)
        elif not file.names_this_machine and repository.tracks(name):
            del saved[file]
    changed = [f"{file.path}: {what} {'set' if is_set else 'removed'}" for file, what in saved.items() if file.save()]
    private = [name for file, name in names.items() if is_set and file in saved]
    if names and (excludes := repository.keep_out(list(names.values()), private)):
        changed.append(f"{excludes}: {'keeps them out of commits' if is_set else 'restored'}")
    return changed
