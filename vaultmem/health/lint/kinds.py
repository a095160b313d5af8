"""The kinds of finding, in the order in which they are reported."""

from typing import NamedTuple

from vaultmem.health.checks import FAIL, WARN, Check
from vaultmem.notes.source import without_surrogates

NOT_A_SECRET = "not a secret"


class Kind(NamedTuple):
    name: str
    state: str
    fix: str

    def at(self, path: str, line: int, problem: str, state: str = "") -> Check:
        path, problem = without_surrogates(path), without_surrogates(problem)
        return Check(self.name, state or self.state, f"{path}:{line}: {problem}", self.fix, path, line)


KINDS = (
    BROKEN_LINK := Kind("broken links", FAIL, "Mend the link, or write what it points to."),
    FRONTMATTER := Kind("broken frontmatter", FAIL, "Mend the YAML. Quote a value that holds `: ` or starts with `@`."),
    MARKERS := Kind("conflict markers", FAIL, "Keep the text you want, and delete the three marker lines."),
    SECRET := Kind(
        "secrets", FAIL, f"Remove it and revoke it. For an example, add `%% {NOT_A_SECRET} %%` to its line."
    ),
    NAME := Kind("name clashes", FAIL, "Rename it. `vaultmem note move` mends the links to a note."),
    UNREADABLE := Kind("unreadable notes", WARN, "Until it can be read, it is neither searched nor checked."),
    COPY := Kind("conflict copies", WARN, "Merge it into the note beside it, then delete it."),
    AMBIGUOUS_LINK := Kind("ambiguous links", WARN, "Write the whole path in the link."),
    ATTACHMENT := Kind("missing attachments", WARN, "Add the file, or remove the link."),
    ORPHAN := Kind("orphans", WARN, "Link it with a related note, or delete it."),
    BARE_LESSON := Kind("incomplete lessons", WARN, "Write a `## Why` and a `## How to apply` section."),
    TWIN_LESSON := Kind("duplicate lessons", WARN, "Keep one, and run `vaultmem lesson retire` on the other."),
)
