"""The lines that we add to a vault's .gitignore and .gitattributes."""

import re
from collections.abc import Collection
from pathlib import Path

from vaultmem.base.files import replace_file
from vaultmem.base.git import is_tracked, was_committed
from vaultmem.notes.text import Source
from vaultmem.notes.tree import Tree

GITIGNORE = ".gitignore"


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


def set_private_people(tree: Tree, private: bool | None = None) -> bool:
    """Have .gitignore keep people and hand-offs out of git, or let them in. Says whether it changed.

    With None they are kept out, unless the vault has chosen: by a line that lets them in, or by committing some.
    """
    root, folders = tree.root, tree.layout.personal_folders
    out = ["/" + re.sub(r"[][*?\\]", r"\\\g<0>", folder) + "/" for folder in folders]
    let_in = [f"!{line}" for line in out]
    if private is False:
        return set_lines(root, GITIGNORE, let_in, unwanted=out)
    if private is None:
        file = root / GITIGNORE
        lines = Source.of(file.read_bytes()).text.split("\n") if file.is_file() else []
        if not set(lines).isdisjoint(let_in) or all(map(tree.folder_out_of_git, folders)):
            return False
        if any(is_tracked(root, folder) or was_committed(root, folder) for folder in folders):
            return False
    return set_lines(root, GITIGNORE, out, unwanted=let_in)
