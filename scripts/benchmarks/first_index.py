"""The first index of a real vault. Times move from machine to machine, so the targets are ratios within one run."""

from benchmarks.peer import prepare_peer
from benchmarks.report import Figure, announce
from benchmarks.workspace import Workspace

VAULT = "obsidian-help-en"


def measure(workspace: Workspace) -> list[Figure]:
    """Time and peak memory of a first index of obsidian-help-en, beside memsearch."""
    announce("Fetching the model for both tools")
    workspace.prepare_model()
    peer = prepare_peer(workspace)

    announce("Compiling the model in an empty models folder")
    compiling = workspace.full_index(workspace.tiny_vault(), workspace.new_cache(with_models=False))
    announce(f"Indexing {VAULT} with vaultmem")
    ours = workspace.full_index(workspace.unpack(VAULT), workspace.new_cache())
    announce(f"Indexing {VAULT} with memsearch")
    theirs = peer.memsearch(peer.new_store(), "index", workspace.unpack(VAULT))
    again = workspace.full_index(workspace.unpack(VAULT), workspace.new_cache())
    seconds = (ours.seconds + again.seconds) / 2  # Before and after memsearch, since a shared machine's speed drifts.

    return [
        Figure("one-off compile, time", compiling.seconds, "{:.1f} s"),
        Figure("one-off compile, peak memory", compiling.peak_mb, "{:,.0f} MB"),
        Figure("vaultmem, passages embedded", ours.json()["embedded"]),
        Figure("vaultmem, time", seconds, "{:.1f} s"),
        Figure("memsearch, time", theirs.seconds, "{:.1f} s"),
        Figure("times faster", theirs.seconds / seconds, "{:.2f}", at_least=7, aim=10),
        Figure("vaultmem, peak memory", ours.peak_mb, "{:,.0f} MB"),
        Figure("memsearch, peak memory", theirs.peak_mb, "{:,.0f} MB"),
        Figure("share of memsearch's memory", ours.peak_mb / theirs.peak_mb, "{:.1%}", at_most=0.40),
    ]
