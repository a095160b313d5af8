"""Which of a repository's files are its docs, and which are a client's rules."""

import posixpath
import re
from pathlib import Path

from vaultmem.base.git import Git
from vaultmem.base.places import VAULT_FILE

MOST_DOCS = 5000
RULE_FOLDERS = (".claude/rules/", ".cursor/rules/", ".github/instructions/", ".windsurf/rules/", ".clinerules/")

_SUFFIXES = ("md", "mdx", "mdc", "markdown", "rst", "adoc")
_MARKED = ("linguist-vendored", "linguist-generated")
_NO_DOC = re.compile(
    # What clients load by themselves.
    r"(?i)(?:^|/)(?:(?:agents?|claude|gemini|skill|copilot-instructions)(?:\.\w+)?\.md$"
    r"|\.(?:claude|codex|cursor|gemini|opencode|agents|windsurf|clinerules|changeset)/"
    r"|\.github/(?:instructions|prompts|agents|skills|\w+_template)"
    # What others have written, what is generated, and what tests feed on.
    r"|(?:vendor(?:ed)?|third[-_]?party|node_modules|bower_components|site-packages|pods|dist|_build|_site|_?generated"
    r"|templates|testdata|_*fixtures_*|__snapshots__)/"
    r"|(?:change(?:log|s)|history|news|licen[sc]e|copying|notice|authors|code[-_]of[-_]conduct|(?:[\w-]+-)?template)\.\w+$)"
)
_CODE = r"(?:ar|cs|da|de|el|es|fa|fi|fr|he|hi|hu|it|ja|ko|nb|nl|pl|pt|ro|ru|sv|th|tr|uk|vi|zh)(?:[-_][A-Za-z]{2,4})?"
_LANGUAGE = re.compile(rf"(?<![^/]){_CODE}/|\.{_CODE}(?=\.\w+$)")
_GENERATED = re.compile(
    rb"(?i)@generated|auto-?generated|(?:file|page) (?:is|was) generated|generated .{0,80}do not edit"
)


def tracked_texts(top: Path, package: str) -> tuple[list[str], list[str]]:
    """The docs, the shallowest first, and the rule files. A vault that lies in the repository is neither."""
    wanted = [f":(glob,icase)**/*.{suffix}" for suffix in _SUFFIXES] + [f":(glob)**/{VAULT_FILE}"]
    marked = (f":(exclude,attr:{name}{value})" for name in _MARKED for value in ("", "=true"))
    listed = Git(top).attempt("ls-files", "-z", "--", *wanted, *marked).output.decode(errors="replace").split("\0")[:-1]
    vaults = tuple(path.removesuffix(VAULT_FILE) for path in listed if posixpath.basename(path) == VAULT_FILE)
    paths = dict.fromkeys(path for path in listed if not path.startswith(vaults))
    ours = (path for path in paths if package == "." or path.startswith(f"{package}/"))
    docs = [path for path in ours if not _NO_DOC.search(path) and not _is_translation(path, paths)]
    return sorted(docs, key=lambda path: path.count("/"))[:MOST_DOCS], [x for x in paths if x.startswith(RULE_FOLDERS)]


def is_generated(data: bytes) -> bool:
    """By what its first lines say."""
    return bool(_GENERATED.search(data, 0, 300))


def _is_translation(path: str, paths: dict[str, None]) -> bool:
    """`docs/pt-br/install.md` is one if there is a `docs/install.md`, or a `docs/en/install.md`."""
    return bool(_LANGUAGE.search(path)) and any(_LANGUAGE.sub(original, path, 1) in paths for original in ("", "en/"))
