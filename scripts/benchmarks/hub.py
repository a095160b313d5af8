"""A large community vault, with broken frontmatter and odd names among its notes."""

import os
import shutil
from pathlib import Path

from benchmarks.process import Run
from benchmarks.report import Figure, announce
from benchmarks.workspace import Workspace
from vaultmem.base.places import vault_id

VAULT = "obsidian-hub"
KEEP = "BENCH_HUB_EMBEDDINGS"
"""Names a folder that keeps the hub's vectors, which take minutes to make."""


def embeddings_of(vault: Path, cache: Path) -> Path:
    return cache / "embeddings" / vault_id(vault)


def index_hub(workspace: Workspace, vault: Path, cache: Path) -> Run:
    """A full index, which starts from the kept vectors and leaves its own in their place."""
    kept = Path(os.environ.get(KEEP) or workspace.root) / f"{VAULT}-embeddings"
    if kept.exists():
        shutil.copytree(kept, embeddings_of(vault, cache), dirs_exist_ok=True)
    else:
        announce(f"Embedding {VAULT}, which takes some minutes")
    run = workspace.full_index(vault, cache)
    if run.json()["embedded"]:
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(embeddings_of(vault, cache), kept)
    return run


def measure(workspace: Workspace) -> list[Figure]:
    """The 6,500 notes of obsidian-hub index without an error."""
    announce("Fetching the model")
    workspace.prepare_model()
    run = index_hub(workspace, workspace.unpack(VAULT), workspace.new_cache())
    report = run.json()
    for note in report["skipped"]:
        print(f"skipped {note['path']}: {note['reason']}")
    return [
        Figure("notes", report["notes"], at_least=6500),
        Figure("passages", report["passages"]),
        Figure("passages embedded", report["embedded"]),
        Figure("skipped", len(report["skipped"])),
        Figure("warnings", len(report["warnings"])),
        Figure("time", run.seconds, "{:.1f} s"),
        Figure("peak memory", run.peak_mb, "{:,.0f} MB"),
    ]
