"""A large community vault, with broken frontmatter and odd names among its notes."""

from benchmarks.report import Figure, announce
from benchmarks.workspace import Workspace


def measure(workspace: Workspace) -> list[Figure]:
    """The 6,500 notes of obsidian-hub index without an error."""
    announce("Fetching the model")
    workspace.prepare_model()
    announce("Indexing obsidian-hub, which takes some minutes")
    run = workspace.full_index(workspace.unpack("obsidian-hub"), workspace.new_cache())
    report = run.json()
    for note in report["skipped"]:
        print(f"skipped {note['path']}: {note['reason']}")
    return [
        Figure("notes", report["notes"], at_least=6500),
        Figure("passages", report["passages"]),
        Figure("skipped", len(report["skipped"])),
        Figure("warnings", len(report["warnings"])),
        Figure("time", run.seconds, "{:.1f} s"),
        Figure("peak memory", run.peak_mb, "{:,.0f} MB"),
    ]
