"""A throwaway folder with its own vaults, cache and settings, so that a run leaves the user's alone."""

import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.process import BenchError, Run, timed
from vaultmem.base.places import cache_dir

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"
VAULTMEM = Path(sys.executable).with_name("vaultmem")


@dataclass(frozen=True)
class Workspace:
    root: Path

    def new_folder(self, label: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{label}-", dir=self.root))

    def unpack(self, name: str) -> Path:
        """A fresh copy of a shared vault, such as `obsidian-help-en`."""
        vault = self.new_folder(name)
        with tarfile.open(SHARED / "data" / f"{name}.tar.xz") as archive:
            # Python has had extraction filters only since 3.11.4.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(vault)
        return vault

    def example_vault(self) -> Path:
        return shutil.copytree(CHECKOUT / "vault", self.new_folder("example") / "vault")

    def tiny_vault(self) -> Path:
        """One note: enough to make a tool fetch and load its model."""
        vault = self.new_folder("tiny")
        (vault / "Backups.md").write_text("# Backups\n\nThe database is copied every night.\n", encoding="utf-8")
        return vault

    def new_cache(self, *, with_models: bool = True) -> Path:
        """A cache with no index and no vectors. It links to the user's models, which are slow to make again."""
        cache = self.new_folder("cache")
        if with_models:
            models = cache_dir() / "models"
            models.mkdir(parents=True, exist_ok=True)
            (cache / "models").symlink_to(models)
        return cache

    def environment(self, cache: Path) -> dict[str, str]:
        """The variables for a process that uses `cache` and default settings."""
        unwanted = ("VAULTMEM_", "PYTHONDONTWRITEBYTECODE")  # An installed package has its bytecode.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        return inherited | {"VAULTMEM_CACHE_DIR": str(cache), "VAULTMEM_CONFIG_DIR": str(self.root / "config")}

    def vaultmem(self, vault: Path, cache: Path, *arguments: str) -> Run:
        """Time `vaultmem ARGUMENTS --json` as a whole process."""
        return timed([VAULTMEM, "--vault", vault, "--json", *arguments], self.environment(cache), self.root)

    def full_index(self, vault: Path, cache: Path) -> Run:
        """Time `vaultmem index`, and check that it embedded everything: a keyword-only run would look fast."""
        run = self.vaultmem(vault, cache, "index")
        result = self.vaultmem(vault, cache, "search", "backups").json()
        if result["mode"] != "hybrid":
            raise BenchError(f"after `index`, search ran as {result['mode']}: {result['warnings']}")
        return run

    def prepare_model(self) -> None:
        """Download and compile the default model if need be, so that no timing includes either."""
        self.full_index(self.tiny_vault(), self.new_cache())


@contextmanager
def scratch_workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="vaultmem-bench-") as folder:
        yield Workspace(Path(folder).resolve())
