"""What `init` adds: settings with a map of folders, templates, and Obsidian's views.

It never changes a note, and a second run finds nothing to add.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template
from zoneinfo import ZoneInfo

from msgspec.structs import asdict

from vaultmem.base.errors import StorageFailed
from vaultmem.base.files import TEMPORARY_SUFFIX, make_folder, replace_file
from vaultmem.base.git import UNTRACK, is_tracked
from vaultmem.base.kinds import KINDS
from vaultmem.base.layout import GUIDES, Layout
from vaultmem.base.names import caseless, fold
from vaultmem.base.places import VAULT_FILE
from vaultmem.base.processes import locked
from vaultmem.base.settings.loading import load_vault_settings
from vaultmem.base.settings.schema import DEFAULT_MODEL, FORMAT, Folders, VaultSettings
from vaultmem.notes.obsidian import ObsidianSettings
from vaultmem.notes.tree import Tree
from vaultmem.writing.git_files import GITIGNORE, set_lines, set_private_people

_TEMPLATES = Path(__file__).with_name("templates")
_PER_MACHINE = (
    *(f".obsidian/{name}" for name in ("workspace.json", "workspace-mobile.json", "workspaces.json", "cache")),
    ".obsidian/graph.json",
    ".trash/",
    ".DS_Store",
    f".*{TEMPORARY_SUFFIX}",
)
_SETTINGS = """# This vault's settings. They travel through git, so they hold no address, key or command.
format = {format}
timezone = "{timezone}"
exclude = []    # Patterns, as in .gitignore, for notes to keep out of the index.
no_recall = []  # Patterns for notes to keep out of prompts.

[model]
name = "{model}"

# Where each kind of memory lives. A note outside these folders is wiki.
[folders]
{folders}
"""
HOME, VIEWS = "Home.md", "Team.base"
# The commonest of the words in notes/statuses.py, few enough to edit by hand.
_CLOSED = "done closed complete completed resolved cancelled canceled dropped wontfix archived retired superseded"
_PROPOSED = "proposed draft pending review propuesta borrador"
_SYNONYMS = {kind.folder: kind.folder_names for kind in KINDS if kind.folder_names}
# What shows that a folder of this name is already ours, as when only vaultmem.toml was lost.
_SIGNATURES = {
    "lessons": ("*.md", b"type: lesson"),
    "operators": ("*/**/*.md", b' <!-- {"time":'),
    "people": ("*/**/*.md", b' <!-- {"time":'),
    "sites": ("*/**/*.md", b"type: page"),
    "handoffs": ("*/*.md", b"type: handoff"),
}


@dataclass(frozen=True)
class InitReport:
    """What `init` did."""

    path: str
    created: tuple[str, ...]
    """The files that were made or added to."""
    folders: dict[str, str]
    operator: str
    warnings: tuple[str, ...]


def create_vault(
    root: Path, operator: str, attributes: Callable[[Folders], list[str]], *, private_people: bool | None
) -> InitReport:
    """Add the files that a vault lacks. `attributes` gives the lines for .gitattributes."""
    created, warnings = [], []
    try:
        make_folder(root)
        with locked(root):
            if not os.path.lexists(root / VAULT_FILE):
                replace_file(root / VAULT_FILE, _settings_text(propose_folders(root)).encode())
                created.append(VAULT_FILE)
            settings, _ = load_vault_settings(root)
            settings.check_writable()
            tree = Tree(root, Layout(settings.folders, initialised=True), ())
            files = dict([*_new_notes(tree), *new_views(tree, settings)])
            for path, data in files.items():
                replace_file(root / path, data)
            created += files
            if any([set_lines(root, GITIGNORE, list(_PER_MACHINE)), set_private_people(tree, private_people)]):
                created.append(GITIGNORE)
            if set_lines(root, ".gitattributes", attributes(settings.folders)):
                created.append(".gitattributes")
    except OSError as error:
        raise StorageFailed(
            f"no vault could be made in {root}: {error.strerror}.", "Choose a folder that can be written."
        ) from error
    if GUIDES[1] in files:
        warnings.append(f"{GUIDES[0]} is yours and was left alone. Add a line to it that points agents to {GUIDES[1]}.")
    for folder in tree.layout.personal_folders if private_people else ():
        if is_tracked(root, folder):
            warnings.append(f"git still commits the files that it tracks in {folder}/. {UNTRACK.format(folder)}")
    if VIEWS in files and HOME not in files:
        warnings.append(f"your Home note was left alone. To show the team's views there, add ![[{VIEWS}]] to it.")
    return InitReport(str(root), tuple(created), asdict(settings.folders), operator, tuple(warnings))


def _settings_text(folders: Folders) -> str:
    lines = "\n".join(f"{name} = {json.dumps(folder, ensure_ascii=False)}" for name, folder in asdict(folders).items())
    return _SETTINGS.format(format=FORMAT, timezone=_local_zone(), model=DEFAULT_MODEL, folders=lines)


def _local_zone() -> str:
    """This machine's time zone. It is empty where the system names none, and each machine then uses its own."""
    name = (os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")).rpartition("zoneinfo/")[2]
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    return ""


def _new_notes(tree: Tree) -> Iterator[tuple[str, bytes]]:
    """The guide for agents and the templates, where they are missing.

    A template whose name any note has is left out, or links to that note would become ambiguous.
    """
    folders, notes = tree.layout.folders, tree.notes()
    guide = Template((_TEMPLATES / "AGENTS.md").read_text(encoding="utf-8")).substitute(asdict(folders))
    at_top = {caseless(name): name for name in os.listdir(tree.root)}
    own = at_top.get(caseless(GUIDES[0]))
    if not own:
        yield GUIDES[0], guide.encode()
    elif caseless(GUIDES[1]) not in at_top and (own not in notes or b"vaultmem" not in (tree.root / own).read_bytes()):
        yield GUIDES[1], guide.encode()
    names = {caseless(path.rpartition("/")[2]) for path in notes}
    for template in sorted(_TEMPLATES.glob("[a-z]*.md")):
        path = f"{folders.templates}/{template.stem.title()} template.md"
        is_free = caseless(path.rpartition("/")[2]) not in names and not os.path.lexists(tree.root / path)
        if template.stem.islower() and is_free and not tree.ignored(path):
            yield path, template.read_bytes()


_CLOSED += " hecho hecha cerrado cerrada completado completada terminado terminada cancelado cancelada"


def new_views(tree: Tree, settings: VaultSettings) -> Iterator[tuple[str, bytes]]:
    """Each of the two files, unless any file in the vault has its name."""
    own = settings.statuses
    values: dict[str, object] = {
        **asdict(settings.folders),
        "closed": [*_CLOSED.split(), *map(str.lower, own.done + own.retired)],
        "proposed": [*_PROPOSED.split(), *map(str.lower, own.proposed)],
    }
    literals = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}
    in_yaml = {name: literal.replace("'", "''") for name, literal in literals.items()}
    taken = {caseless(path.rpartition("/")[2]) for path in (*tree.files(), *os.listdir(tree.root))}
    for name, fields in ((HOME, literals), (VIEWS, in_yaml)):
        if caseless(name) not in taken and not tree.ignored(name):
            yield name, Template((_TEMPLATES / name).read_text(encoding="utf-8")).substitute(fields).encode()


def propose_folders(root: Path) -> Folders:
    """Choose a folder for each kind of memory.

    The wiki's kinds adopt an existing folder of a like name. The others avoid the user's folders, since their paths
    carry rules: a note under `people/` is private to one person.
    """
    taken = {caseless(child.name): child for child in root.iterdir()}
    top_folders = _subfolders(root)
    wiki = taken["wiki"].name if taken.get("wiki") in top_folders else _unused_name("wiki", taken)

    reserved = {}
    for name in _SIGNATURES:
        is_ours = root / name in top_folders and _is_ours(root / name)
        reserved[name] = name if is_ours else _unused_name(name, taken)

    candidates = _two_levels([folder for folder in top_folders if folder.name not in reserved.values()])
    adopted = {}
    for name, synonyms in _SYNONYMS.items():
        default = _unused_name(name, taken) if name == "templates" else f"{wiki}/{name}"
        adopted[name] = _first_named(candidates, synonyms) or default
    obsidian_templates = ObsidianSettings.read(root).templates
    if obsidian_templates in candidates:
        adopted["templates"] = obsidian_templates
    return Folders(wiki=wiki, **reserved, **adopted)


def _is_ours(folder: Path) -> bool:
    """Whether a folder is empty, or holds a file that vaultmem wrote."""
    if not any(folder.iterdir()):
        return True
    pattern, signature = _SIGNATURES[folder.name]
    return any(signature in file.read_bytes() for file in folder.glob(pattern) if file.is_file())


def _two_levels(top_folders: list[Path]) -> list[str]:
    """The paths of these folders, then those of their subfolders."""
    paths = [folder.name for folder in top_folders]
    for folder in top_folders:
        paths += [f"{folder.name}/{child.name}" for child in _subfolders(folder)]
    return paths


def _first_named(paths: list[str], names: Collection[str]) -> str | None:
    """The first path that ends in one of these names. A number before it, as in `02 Projects`, does not count."""
    for path in paths:
        name = fold(path.rpartition("/")[2])
        if name.lstrip("0123456789 ._-") in names:
            return path
    return None


def _subfolders(folder: Path) -> list[Path]:
    with suppress(OSError):
        children = (child for child in folder.iterdir() if child.is_dir() and not child.is_symlink())
        return sorted(child for child in children if not child.name.startswith(".") and ":" not in child.name)
    return []


def _unused_name(name: str, taken: dict[str, Path]) -> str:
    while name in taken:
        name = f"vaultmem-{name}"
    return name
