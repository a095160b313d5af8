"""A quick part of the sets that `scripts/bench` scores in full."""

import runpy
import shutil
import subprocess
import sys

import pytest

from tests.support import SHARED, needs_shared

pytestmark = needs_shared

ONE_CONVERSATION = 0.02
"""The floors are for the mean of five conversations. One alone has a standard error of 0.02 to 0.03."""


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    subprocess.run([sys.executable, "-B", SHARED / "eval/build_sets.py", folder], check=True, capture_output=True)
    return folder


def scores(case, scratch, mode, every=1):
    queries = shutil.copytree(case, scratch / case.name) / "queries.jsonl"
    queries.write_bytes(b"\n".join(queries.read_bytes().splitlines()[::every]))
    scorer = runpy.run_path(str(SHARED / "eval/score.py"))
    return scorer["score"](scratch, scorer["vaultmem_opener"](mode))


def test_one_long_conversation(sets, tmp_path):
    scored = scores(sets / "locomo/conv-26", tmp_path, "hybrid")["all"]
    assert scored["note@1"] >= 0.74 - ONE_CONVERSATION
    assert scored["note@5"] >= 0.90 - ONE_CONVERSATION
    assert scored["lines@4k"] >= 0.86 - ONE_CONVERSATION


def test_spanish_notes_asked_in_two_languages(sets, tmp_path):
    scored = scores(sets / "xquad/es", tmp_path, "hybrid", every=5)
    assert scored["same-language"]["note@1"] >= 0.935
    assert scored["cross-language"]["note@1"] >= 0.90


def test_titles_and_identifiers_need_no_vectors(sets, tmp_path):
    (case,) = (sets / "known").iterdir()
    shutil.copytree(case, tmp_path / "known")
    (tmp_path / "known/vault/vaultmem.toml").write_text('[model]\nprovider = "openai"')  # No address: no embedding.
    scored = scores(tmp_path / "known", tmp_path / "scratch", "keyword")
    assert min(row["note@1"] for row in scored.values()) >= 0.99
