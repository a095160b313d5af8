"""What a path says about a note: its scope and its kind."""

from vaultmem.base.names import file_name
from vaultmem.base.scopes import TEAM, Scopes
from vaultmem.base.settings import Folders

HOT, FACTS, MESSAGES = "hot.md", "facts.md", "messages"
_OPERATOR_KINDS = {HOT: "hot", "rules.md": "rules", "log": "log", "episodes": "episode", "sessions": "session"}
_PERSON_KINDS = {FACTS: "fact", MESSAGES: "message"}
_ENTRY_KINDS = frozenset({"hot", "log", "episode", "session", "fact", "message", "tombstone", "distilled"})

TOMBSTONES, DISTILLED = "forgotten.md", "distilled.md"
_RECORD_KINDS = {TOMBSTONES: "tombstone", DISTILLED: "distilled"}
GUIDES = ("AGENTS.md", "AGENTS.vaultmem.md")
"""The guide for agents, and its name in a vault that has an AGENTS.md of its own."""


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
        kinds = {
            folders.clients: "client",
            folders.projects: "project",
            folders.servers: "server",
            folders.decisions: "decision",
            folders.standards: "standard",
            folders.tasks: "task",
            folders.templates: "template",
            folders.lessons: "lesson",
            folders.sites: "page",
            folders.handoffs: "handoff",
        }
        self._kinds = sorted(kinds.items(), key=lambda item: -len(item[0]))

    def scope_of(self, path: str) -> str:
        """`team`, `person:FOLDER` or `site:FOLDER`."""
        if self.initialised:
            folders = self.folders
            for folder, prefix in ((folders.people, "person"), (folders.sites, "site"), (folders.handoffs, "site")):
                if len(parts := below(path, folder)) > 1:
                    return f"{prefix}:{parts[0]}"
        return TEAM

    def folders_of(self, scopes: Scopes) -> tuple[str, ...]:
        """The folders that hold all notes of these scopes. "" is the whole vault."""
        if not scopes.names or TEAM in scopes.names:
            return ("",)
        found: list[str] = []
        for name in scopes.names:
            kind, _, owner = name.partition(":")
            tops = (
                (self.folders.people,) if kind in ("people", "person") else (self.folders.sites, self.folders.handoffs)
            )
            found += (f"{top}/{owner}" if owner else top for top in tops)
        return tuple(found)

    def kind_of(self, path: str) -> str:
        """The kind that follows from the folder. A note's `type` property goes before it."""
        if not self.initialised:
            return "wiki"
        for folder, kinds in ((self.folders.operators, _OPERATOR_KINDS), (self.folders.people, _PERSON_KINDS)):
            if len(parts := below(path, folder)) > 1:
                return _RECORD_KINDS.get("/".join(parts[1:])) or kinds.get(parts[1], "wiki")
        if below(path, self.folders.handoffs)[1:] == [TOMBSTONES]:
            return "tombstone"
        return next((kind for folder, kind in self._kinds if path.startswith(folder + "/")), "wiki")

    def holds_entries(self, path: str) -> bool:
        return path[-3:].lower() == ".md" and self.kind_of(path) in _ENTRY_KINDS

    def owner_of(self, path: str) -> str | None:
        """The folder of the operator or the person that a path belongs to."""
        for folder in (self.folders.operators, self.folders.people) if self.initialised else ():
            if len(parts := below(path, folder)) > 1:
                return f"{folder}/{parts[0]}"
        return None

    def operator_folder(self, operator: str) -> str:
        return f"{self.folders.operators}/{file_name(operator)}"
