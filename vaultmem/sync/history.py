"""Committing the working files, and bringing a merge into them. Every method needs the write lock and the index's.

A pull changes the files first, then the index, then the branch. At any point plain git sees only uncommitted
changes, never a branch that is ahead of its files. A journal lets the next run finish what a killed one began.
"""

import json
import shutil
from contextlib import suppress

from vaultmem.base import limits
from vaultmem.base.errors import Busy, Refused, StorageFailed
from vaultmem.base.wording import counted
from vaultmem.sync.clone import Clone
from vaultmem.sync.filters import attribute_files
from vaultmem.sync.merger import Merge, common_base
from vaultmem.sync.objects import Files, assign, differing
from vaultmem.sync.rules import Rules, check_paths
from vaultmem.sync.screening import Screen
from vaultmem.sync.snapshot import Snapshot
from vaultmem.sync.text_merge import count_conflicts
from vaultmem.sync.worktree import holds, set_aside, staging_area, steps_taken
from vaultmem.writing.git_files import GITIGNORE

_JOURNAL = "journal"
_PURGED = "purged"
"""The state file that names the last commit known to hold nothing forgotten."""
_MAX_ATTEMPTS = 20
"""How often to start again because an editor saved a file meanwhile."""


class History:
    """Commits and pulls on the local branch. Its attributes say what one sync has done so far."""

    def __init__(self, clone: Clone, rules: Rules, screen: Screen) -> None:
        self._clone, self.rules, self._objects = clone, rules, clone.objects
        self.screen = screen
        self.head: str | None = None
        self.committed = self.pulled = False
        self.copies: list[str] = []
        self.warnings: list[str] = []
        self.snapshot: Snapshot | None = None
        """Of the last commit."""

    def commit(self) -> None:
        """Finish a pull that was cut short, then commit the vault as it is on disk, less what is forgotten."""
        clone = self._clone
        clone.check_no_operation_in_progress()
        clone.remove_temporary_files()
        self.head = clone.resolve(clone.ref)
        self._resume()
        self._commit_files()

    def pull(self, theirs: str) -> None:
        """Merge the remote's commit into the branch and the working files. Call after `commit`."""
        rules, objects = self.rules, self._objects
        bases = objects.merge_bases(self.head, theirs) if self.head else []
        if bases == [theirs]:
            return
        base = common_base(rules, bases)
        ours = objects.files(self.head)
        pulled = objects.files(theirs)
        check_paths(pulled.keys() - base.keys())
        self._check_people_stay_apart(pulled, ours | base)
        if attribute_files(pulled) != attribute_files(base):
            rules.filters.obey(Merge(rules, *map(attribute_files, (base, ours, pulled))).files)
        rules.check_incoming_settings(base, pulled)
        if not self.head or bases == [self.head]:  # A fast-forward.
            files = rules.purged(pulled, ours)
            message = self._clone.message("Remove what was forgotten")
            new = theirs if files == pulled else objects.commit(files, [theirs], message)
        else:
            files = self._merge(base, ours, pulled)
            new = objects.commit(files, [self.head, theirs], self._clone.message("Merge the team's notes"))
        self._check_outside(ours, files)
        has_edits_left = self._check_out(new, [])
        # New ignore rules and new names change what stays behind.
        if has_edits_left or self._clone.ignores_case or (self.snapshot and self.snapshot.left_behind):
            self._commit_files()

    def _check_people_stay_apart(self, pulled: Files, known: Files) -> None:
        """Refuse the first people in git while this machine keeps its own out. Their files would be mixed."""
        for folder in self.rules.layout.personal_folders:
            start = f"{self.rules.prefix}{folder}/"
            if not (self._clone.root / folder / GITIGNORE).exists() or any(path.startswith(start) for path in known):
                continue
            if any(path.startswith(start) for path in pulled):
                raise Refused(
                    f"a colleague has put {folder}/ into git, and this machine keeps its own out of it, so nothing "
                    "was pulled or pushed. Your notes are committed locally.",
                    f"To share yours too, run `vaultmem init --no-private-people`. Else move {folder}/ out of the "
                    "vault. Then sync again.",
                )

    def start_over_from(self, base: str | None) -> str:
        """Replace the commits after `base` by one of the working files. Returns the ref that keeps the old ones.

        `base` must be in the branch's history. No file changes, and after a kill the next sync makes the commit.
        """
        assert self.head
        self._clone.check_no_operation_in_progress()
        kept = f"refs/vaultmem/replaced/{self.head[:12]}"
        self._clone.git("update-ref", kept, self.head)
        if base:
            self._clone.move_branch(self.head, base)
        else:
            self._clone.git("update-ref", "-d", self._clone.ref, self.head)
        self.head = base
        self._commit_files()
        return kept

    def _merge(self, base: Files, ours: Files, theirs: Files) -> Files:
        merge = Merge(self.rules, base, ours, theirs)
        self.copies += map(self.rules.local, merge.copies)
        self.warnings += merge.warnings
        return self.rules.purged(merge.files, ours)

    def _commit_files(self) -> None:
        """Commit the vault's files if they have changed. What lies outside the vault stays as it is in HEAD."""
        clone, rules = self._clone, self.rules
        before = self._objects.files(self.head)
        self.snapshot = self._purged_snapshot(before)
        disk, index = self.snapshot.files, self.snapshot.index
        files = {path: blob for path, blob in before.items() if not rules.inside(path)}
        files |= {path: blob for path, blob in disk.items() if rules.inside(path)}
        changed = differing(before, files)
        changed_texts = [path for path in changed if path in files and files[path].is_regular]
        self._check_markers(before, changed_texts)
        new = self.head
        if changed:
            clone.check_commit(files)
            message = clone.message(f"Update {counted(len(changed), 'file')} in the vault")
            new = self._objects.commit(files, [self.head], message, index if files == disk else None)
        clone.install_index(index)
        if new and changed:
            clone.move_branch(self.head, new)
            self.head, self.committed = new, True
        clone.write_state(_PURGED, self.head or "")

    def _purged_snapshot(self, committed: Files) -> Snapshot:
        """Remove what is forgotten from the working files, and return a snapshot of them."""
        # Not HEAD: plain git may have committed forgotten text since the last sync.
        clean: Files = {}
        with suppress(StorageFailed):  # That commit is gone, so all is read.
            clean = self._objects.files(self._clone.read_state(_PURGED))
        for _ in range(_MAX_ATTEMPTS):
            snapshot = Snapshot(self._clone, self.rules, self.screen, committed)
            purged = self.rules.purged(snapshot.files, clean)
            snapshot.stage_unseen(purged)
            if purged == snapshot.files:
                self._purge_left_behind(snapshot, committed)
                return snapshot
            snapshot.update_to(purged).apply()
            self._clear_staging()
        raise _files_keep_changing()

    def _purge_left_behind(self, snapshot: Snapshot, committed: Files) -> None:
        """Forgetting also reaches a file of entries that stays on this disk, as for a secret."""
        paths = [self.rules.prefix + left.path for left in snapshot.left_behind]
        if paths := list(filter(self.rules.holds_entries, paths)):
            whole = Snapshot(self._clone, self.rules, self.screen, committed, paths)
            whole.update_to(self.rules.purged(whole.files, snapshot.files)).apply()
            self._clear_staging()

    def _check_markers(self, before: Files, paths: list[str]) -> None:
        """Refuse to commit a file that has gained conflict markers."""
        for path in paths:
            found = self._conflicts_on_disk(path)
            if not found:
                continue
            committed_before = count_conflicts(self.rules.filters.read(path, before[path])) if path in before else 0
            if found > committed_before:
                raise Refused(
                    f"{self.rules.local(path)} holds git's conflict markers, so it was not committed.",
                    "Keep the text you want and delete the <<<<<<<, ======= and >>>>>>> lines (or put them in a code "
                    "fence), then sync again.",
                )

    def _conflicts_on_disk(self, path: str) -> int:
        file = self._clone.checkout.top / path
        with suppress(OSError):
            if file.stat().st_size <= limits.NOTE_BYTES:
                return count_conflicts(file.read_bytes())
        return 0

    def _check_outside(self, old: Files, new: Files) -> None:
        """Refuse a pull that would overwrite uncommitted work outside the vault."""
        paths = [path for path in differing(old, new) if not self.rules.inside(path)]
        if not paths:
            return
        staged = self._objects.staged(self._clone.copy_index())
        for path in paths:
            versions = (old.get(path), new.get(path))
            is_clean_on_disk = any(holds(self._clone, path, blob) for blob in versions)
            if not is_clean_on_disk or staged.get(path) not in versions:
                raise _in_the_way(path)

    def _resume(self) -> None:
        """Finish the pull that a killed run left in the journal, if there is one."""
        if text := self._clone.read_state(_JOURNAL):
            journal = json.loads(text)
            # If someone has moved the branch since, the files that did arrive merge as changes on both sides.
            is_current = (journal["ref"], journal["old"]) == (self._clone.ref, self.head)
            if is_current and self._clone.resolve(journal["new"] + "^{commit}"):
                staging = staging_area(self._clone) / journal["staging"]
                self.copies += journal["copies"]
                self._check_out(journal["new"], journal["arrived"] + steps_taken(staging, journal["steps"]))
            self._clone.write_state(_JOURNAL, "")
        self._clear_staging()

    def _check_out(self, new: str, arrived: list[str]) -> bool:
        """Bring the files, the index and the branch to `new`. Says whether writes made meanwhile are left to commit.

        A file whose path has `arrived` descends from the new commit, any other from the old one.
        """
        clone, objects = self._clone, self._objects
        before, after = objects.files(self.head), objects.files(new)
        incoming = set(differing(before, after))
        last_blocked = None
        for _ in range(_MAX_ATTEMPTS):
            base = dict(before)
            for path in arrived:
                assign(base, path, after.get(path))
            snapshot = Snapshot(clone, self.rules, self.screen, before, incoming)
            disk = snapshot.files
            target = after if disk == base else self._merge(base, disk, after)
            update = snapshot.update_to(target)
            journal = {"ref": clone.ref, "old": self.head, "new": new, "arrived": arrived, "copies": self.copies}
            clone.write_state(_JOURNAL, json.dumps(journal | {"staging": update.staging.name, "steps": update.steps}))
            if not (blocked := update.apply()):
                break
            if not self.rules.inside(blocked):
                raise _in_the_way(blocked)
            arrived = arrived + steps_taken(update.staging, update.steps)
            # Blocked twice by the same thing: that is no edit, which the second snapshot would have seen.
            if last_blocked == (blocked, disk.get(blocked)) and (kept := set_aside(clone, blocked)):
                self.warnings.append(f"the remote's {blocked} took the place of a file that git ignores. See {kept}.")
            last_blocked = (blocked, disk.get(blocked))
        else:
            raise _files_keep_changing()
        index = clone.copy_index()
        objects.update_index(index, after, incoming)
        clone.git.attempt("update-index", "-q", "--refresh", index=index)
        clone.install_index(index)
        clone.move_branch(self.head, new)
        self.head, self.pulled = new, True
        clone.write_state(_JOURNAL, "")
        clone.write_state(_PURGED, new)
        self._clear_staging()
        return target != after

    def _clear_staging(self) -> None:
        shutil.rmtree(staging_area(self._clone), ignore_errors=True)


def _in_the_way(path: str) -> Refused:
    return Refused(
        f"the remote changes {path}, which lies outside the vault and has uncommitted changes here. Your notes are "
        "committed locally.",
        "Commit that file and run `git pull`, then sync again.",
    )


def _files_keep_changing() -> Busy:
    return Busy("another program keeps changing the files that sync must update. Nothing is lost. Sync again.")
