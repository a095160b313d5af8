"""Print requirements from pyproject.toml. `light`: all but the heavy ones. `lowest`: each at its lower bound."""

import re
import sys
import tomllib
from pathlib import Path

PYPROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))


def light() -> list[str]:
    heavy = PYPROJECT["tool"]["vaultmem"]["heavy"]
    return [each for each in PYPROJECT["project"]["dependencies"] if each.partition(">=")[0] not in heavy]


def lowest() -> list[str]:
    extras = PYPROJECT["project"]["optional-dependencies"]
    declared = [*PYPROJECT["project"]["dependencies"], *extras["ingest"], *extras["server"], *extras["postgres"]]
    return [re.sub(r">=([^,]+).*", r"==\1", each) for each in declared]


if __name__ == "__main__":
    print(*{"light": light, "lowest": lowest}[sys.argv[1]](), sep="\n")
