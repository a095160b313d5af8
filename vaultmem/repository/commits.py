"""The commits that say why, each as one short text. A revert is told with the commit that it undoes, and first."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vaultmem.base.files import replace_file
from vaultmem.base.git import Git, literal
from vaultmem.base.wording import one_line, shortened

PREFIX = "commit "
"""With a short hash, it stands where a note has its path."""
MOST_COMMITS = 20_000

_HASH_CHARS = 10
_FORMAT = "--format=%H%x1f%as%x1f%an%x1f%B"
_TEXT_CHARS = 900  # It is then one passage, so that nothing of it is found without its revert.
_REASON_CHARS = 350
_LEAST_WORDS = 8  # Of a message's body, for it to explain anything.
_NO_PROSE = re.compile(
    r"(?im)^(?:[\w-]+-(?:by|id|to|on|checkpoint|session): .*|This reverts commit \w+\.?|Reverts \S*#\d+|-{3,}"
    r"|\(cherry picked .*|(?:fix(?:es)?|closes?|resolves?|refs?):? \S*#\d+\.?|.{0,3}Generated with .*|https?://\S+)$"
)
_LISTED_SUBJECT = re.compile(r"(?m)^\* .*$")  # A squash lists the subjects of its commits so.
_GIVES_A_REASON = re.compile(r"(?i)\b(?:because|since|so that|to (?:avoid|prevent|stop)|due to|otherwise|porque)\b")
_REVERTS_HASH = re.compile(r"(?i)\breverts? (?:commit )?([0-9a-f]{7,64})\b")
_OWN_NUMBER = re.compile(r"\((#\d+)\)\Z")
_REVERTS_SUBJECT = re.compile(r'(?i)\Arevert:? "(.+)"')


class Commit(NamedTuple):
    day: str
    subject: str
    body: str
    """Its prose. Empty if that gives no reason."""
    reverts: list[str]
    """Hashes, or a pull request's number with its `#`."""

    @property
    def says_why(self) -> bool:
        return bool(self.body or self.reverts or _GIVES_A_REASON.search(self.subject) or self.reverted_subject)

    @property
    def reverted_subject(self) -> str:
        found = _REVERTS_SUBJECT.match(self.subject)
        return found[1] if found else ""


class Text(NamedTuple):
    day: str
    text: str


class History:
    """The commits of the branch that is checked out, as far as they have been read. What was read is kept in a file."""

    def __init__(self, top: Path, package: str, file: Path) -> None:
        self._git = Git(top)
        self._within = [] if package == "." else [literal(package)]
        self._file = file
        self._file_stamp = 0
        self._head: list[str] = []
        self._hashes: list[str] = []
        self._read: dict[str, Commit] = {}
        self.texts: dict[str, Text] = {}
        """By path."""

    def refresh(self, most: int, *, older: bool) -> bool:
        """Read up to `most` new commits, or with `older` any that are still unread. Says whether any was."""
        head = self._git.answer("rev-parse", "--verify", "--quiet", "HEAD")
        has_changed = self._load() | (head != self._head)
        if head != self._head:
            listing = ("rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", *head, "--", *self._within)
            self._head, self._hashes = head, self._git.answer(*listing) if head else []
        wanted = [each for each in (self._hashes if older else self._hashes[:most]) if each not in self._read][:most]
        new = self._commits(wanted) if wanted else {}
        if new:
            self._read |= new
            self._save()
        if new or has_changed:
            self.texts = _texts({each: self._read[each] for each in self._hashes if each in self._read})
        return bool(new)

    def _commits(self, hashes: list[str]) -> dict[str, Commit]:
        arguments = ("log", "-z", "--no-walk", "--no-show-signature", "--encoding=UTF-8", "--stdin", _FORMAT)
        output = self._git.attempt(*arguments, stdin="\n".join(hashes).encode()).output
        records = (record.split("\x1f", 3) for record in output.decode(errors="replace").split("\0") if record)
        return {hash: _parsed(day, author, message) for hash, day, author, message in records}

    def _load(self) -> bool:
        """Take in what other processes have read."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            if (stamp := self._file.stat().st_mtime_ns) != self._file_stamp:
                self._read |= {hash: Commit(*fields) for hash, fields in json.loads(self._file.read_bytes()).items()}
                self._file_stamp = stamp
                return True
        return False

    def _save(self) -> None:
        """Of another branch's commits, nothing is kept."""
        with suppress(OSError):
            replace_file(self._file, json.dumps({x: self._read[x] for x in self._hashes if x in self._read}).encode())
            self._file_stamp = self._file.stat().st_mtime_ns


def _parsed(day: str, author: str, message: str) -> Commit:
    subject, _, rest = message.strip().replace("\r", "").partition("\n")
    if author.endswith("[bot]") and not subject.lower().startswith("revert"):
        return Commit(day, "", "", [])
    prose = _NO_PROSE.sub("", rest[:20_000])
    reverts = _REVERTS_HASH.findall(message)
    if not reverts and "revert" in subject.lower():  # Where work is squashed, the first pull request that it names.
        reverts = re.findall(r"#\d+", f"{_OWN_NUMBER.sub('', subject)} {rest[:2000]}")[:1]
    own_words = _LISTED_SUBJECT.sub("", prose).split()
    is_telling = (
        len(own_words) >= _LEAST_WORDS or _GIVES_A_REASON.search(prose) or "revert" in subject.lower() or reverts
    )
    return Commit(day, subject[:200], shortened(one_line(prose), _TEXT_CHARS) if is_telling else "", reverts)


def _texts(commits: dict[str, Commit]) -> dict[str, Text]:
    """`commits` are newest first, so a revert is met before what it undoes."""
    by_hash: dict[str, str] = {}
    by_subject: dict[str, str] = {}
    told: set[str] = set()
    texts = {}
    for hash, commit in commits.items():
        number = "".join(_OWN_NUMBER.findall(commit.subject))
        revert = by_hash.pop(hash[:7], None) or by_hash.pop(number, None) or by_subject.pop(commit.subject, None)
        text = f"{commit.subject.rstrip('.')}. {commit.body}"
        if revert:
            text = f"{_ending(revert, commits[revert])} It had said: {text}"
            told.add(revert)
        else:  # A revert that was itself reverted undoes nothing.
            by_hash |= {reverted[:7]: hash for reverted in commit.reverts}
            by_subject |= {commit.reverted_subject: hash} if _goes_by_subject(commit) else {}
        if revert or commit.says_why:
            texts[hash] = Text(commit.day, shortened(text.strip(), _TEXT_CHARS))
    return {PREFIX + hash[:_HASH_CHARS]: text for hash, text in texts.items() if hash not in told}


def _goes_by_subject(revert: Commit) -> bool:
    return bool(revert.reverted_subject) and all(reverted.startswith("#") for reverted in revert.reverts)


def _ending(hash: str, revert: Commit) -> str:
    why = shortened(revert.body if revert.reverted_subject else f"{revert.subject}. {revert.body}", _REASON_CHARS)
    return f"Reverted on {revert.day} by {PREFIX}{hash[:_HASH_CHARS]}" + (f": {why.strip()}" if why.strip() else ".")
