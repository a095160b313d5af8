"""What keeps files out of git: our lines in .gitignore and .gitattributes, and folders that ignore themselves."""

import os
import re
import time
from collections.abc import Collection
from pathlib import Path

from vaultmem.base.files import replace_file
from vaultmem.base.git import is_tracked, was_committed
from vaultmem.base.layout import TRASH
from vaultmem.notes.text import Source
from vaultmem.notes.tree import Tree

GITIGNORE = ".gitignore"
_EVERYTHING = "*"


def set_lines(root: Path, name: str, wanted: list[str], unwanted: Collection[str] = ()) -> bool:
    """Add and remove whole lines of a file, and say whether it changed. Raises OSError."""
    file = root / name
    if file.is_symlink():
        return False
    source = Source.of(file.read_bytes() if file.exists() else b"")
    splices = [(*line.span(), "") for line in re.finditer(r"(.+)\n?", source.text) if line[1] in unwanted]
    if added := "".join(f"{line}\n" for line in wanted if line not in source.text.split("\n")):
        end = len(source.text)
        splices.append((end, end, added if source.text[-1:] in ("", "\n") else f"\n{added}"))
    if splices:
        replace_file(file, source.spliced(*splices).encode())
    return bool(splices)


def new_trash_folder(root: Path) -> str:
    """The name of a folder in the trash, for what one write or pull displaces. Raises OSError."""
    if (root / TRASH).is_symlink():
        raise PermissionError(0, f"{TRASH} is a symbolic link")
    set_lines(root / TRASH, GITIGNORE, [_EVERYTHING])
    return f"{TRASH}/{time.strftime('%Y-%m-%d %H%M%S')} {os.urandom(2).hex()}"


def keep_on_this_machine(tree: Tree, folder: str) -> None:
    """Have a personal folder that is out of git ignore itself, so that no pull can let in what it holds."""
    if tree.folder_out_of_git(folder) and not os.path.lexists(tree.root / folder / GITIGNORE):
        set_lines(tree.root / folder, GITIGNORE, [_EVERYTHING])


def set_private_people(tree: Tree, private: bool | None = None) -> bool:
    """Have .gitignore keep people and hand-offs out of git, or let them in. Says whether it changed.

    With None they are kept out, unless the vault shares them.
    """
    out = _lines_to_keep_out(tree)
    let_in = [f"!{line}" for line in out]
    if private is False:
        for file in (tree.root / folder / GITIGNORE for folder in tree.layout.personal_folders):
            if file.is_file() and file.read_bytes().split() == [_EVERYTHING.encode()]:
                file.unlink()
        return set_lines(tree.root, GITIGNORE, let_in, unwanted=out)
    if private is None and (all(map(tree.folder_out_of_git, tree.layout.personal_folders)) or shares_people(tree)):
        return False
    return set_lines(tree.root, GITIGNORE, out, unwanted=let_in)


def shares_people(tree: Tree) -> bool:
    """Whether the vault has chosen to have people in git: by a line that lets them in, or by committing some."""
    file = tree.root / GITIGNORE
    lines = Source.of(file.read_bytes()).text.split("\n") if file.is_file() else []
    if any(f"!{line}" in lines for line in _lines_to_keep_out(tree)):
        return True
    in_git = (folder for folder in tree.layout.personal_folders if not tree.folder_out_of_git(folder))
    return any(is_tracked(tree.root, folder) or was_committed(tree.root, folder) for folder in in_git)


def _lines_to_keep_out(tree: Tree) -> list[str]:
    return ["/" + re.sub(r"[][*?\\]", r"\\\g<0>", folder) + "/" for folder in tree.layout.personal_folders]
