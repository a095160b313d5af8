"""Measure vaultmem against its targets. Exits 1 when a must-reach figure is missed."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable

from benchmarks import (
    answers,
    faults,
    first_index,
    growth,
    handoffs,
    hook,
    hub,
    latency,
    load,
    million,
    people,
    pgvector,
    prompts,
    quality,
    repository,
    server,
    sessions,
    start_up,
    support,
    sync,
    tenants,
    tombstones,
    wiki,
    year,
)
from benchmarks.process import BenchError
from benchmarks.report import Figure, print_table
from benchmarks.workspace import SHARED, Workspace, scratch_workspace

# A section's docstring is its line in --help.
SECTIONS: dict[str, Callable[[Workspace], list[Figure]]] = {
    "quality": quality.measure,
    "prompts": prompts.measure,
    "sessions": sessions.measure,
    "repository": repository.measure,
    "first-index": first_index.measure,
    "latency": latency.measure,
    "start-up": start_up.measure,
    "hub": hub.measure,
    "wiki": wiki.measure,
    "growth": growth.measure,
    "year": year.measure,
    "million": million.measure,
    "sync": sync.measure,
    "people": people.measure,
    "load": load.measure,
    "tombstones": tombstones.measure,
    "support": support.measure,
    "answers": answers.measure,
    "handoffs": handoffs.measure,
    "hook": hook.measure,
    "pgvector": pgvector.measure,
    "server": server.measure,
    "tenants": tenants.measure,
    "faults": faults.measure,
}


def chosen_sections() -> list[str]:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="sections:\n"
        + "".join(f"  {name:13} {measure.__doc__}\n" for name, measure in SECTIONS.items())
        + "\nmemsearch is installed in .venv/peer on first use, unless BENCH_PEER_VENV names a venv that has it."
        + f"\n{hub.KEEP} names a folder that keeps obsidian-hub's vectors between runs."
        + "\nBENCH_CHART names the SVG file that `growth` draws.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all of them by default")
    names: list[str] = parser.parse_args().sections
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}. Choose from: {', '.join(SECTIONS)}")
    return names or list(SECTIONS)


def run_section(name: str) -> int:
    print(f"\n== {name}", flush=True)
    try:
        with scratch_workspace() as workspace:
            figures = SECTIONS[name](workspace)
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print_table(figures)
    return int(any(figure.missed for figure in figures))


def main() -> int:
    names = chosen_sections()
    if not (SHARED / "data").is_dir():
        print(f"Skipped: the benchmarks read their data from {SHARED}, which is not there.", file=sys.stderr)
        return 0
    if len(names) == 1:
        return run_section(names[0])
    # One process a section: on Linux a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory(prefix="vaultmem-bench-") as kept:
        env = {hub.KEEP: kept, **os.environ}
        statuses = [subprocess.call([sys.executable, "-P", "-m", "benchmarks", name], env=env) for name in names]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
