"""The last step of `connect` for every client: saving its files, and keeping them out of the project's repository."""

from pathlib import Path

from vaultmem.clients.settings_files import OwnFile, ProjectFiles, SettingsFile

_SKILL_SOURCE = Path(__file__).with_name("skills") / "vaultmem" / "SKILL.md"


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
