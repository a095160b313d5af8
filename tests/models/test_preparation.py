import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tests.support import PROJECT
from vaultmem.base.errors import ModelUnavailable
from vaultmem.base.settings.schema import EmbeddingSettings, ModelSettings
from vaultmem.models.embedder import open_embedder
from vaultmem.models.preparation.child import _load, _Request
from vaultmem.models.store import EMBEDDER

TEXTS = ["Short", "MIXED Case, and signs!", "a text that runs far past the limit of the model " * 9]
PREPARE = """
import pathlib, sys
from vaultmem.base.settings.schema import EmbeddingSettings, ModelSettings
from vaultmem.models.embedder import open_embedder
model, models = ModelSettings(name=sys.argv[1]), pathlib.Path(sys.argv[2])
tell = lambda task, *_: print(task.split()[0], flush=True)
print(open_embedder(model, EmbeddingSettings(device="cpu"), models, may_prepare=True, progress=tell).fingerprint)
assert "torch" not in sys.modules
"""


def opened(name, models, *, may_prepare=False, device="cpu"):
    return open_embedder(
        ModelSettings(name=str(name)), EmbeddingSettings(device=device), models, may_prepare=may_prepare
    )


def start_preparing(source, models, **options):
    command = [sys.executable, "-P", "-c", PREPARE, source, models]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def tiny_model(folder, **options):
    from tests.models import tiny_models  # Late, or collecting any test would import torch.

    return tiny_models.tiny_model(folder, **options)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Prepared by two processes at once, in a folder that holds a torch.py."""
    root = tmp_path_factory.mktemp("prepared")
    source, models = root / "tiny", root / "models"
    original = tiny_model(source)
    (root / "torch.py").write_text("raise SystemExit('a file of the vault was run')")
    rivals = [start_preparing(source, models, cwd=root) for _ in range(2)]
    outputs = [rival.communicate()[0].split() for rival in rivals]
    assert [rival.returncode for rival in rivals] == [0, 0], outputs
    return SimpleNamespace(source=source, models=models, original=original, outputs=outputs)


@pytest.fixture
def models(prepared, tmp_path):
    """A copy to damage. Its files have new times, as after restoring a cache."""
    return shutil.copytree(prepared.models, tmp_path / "models", copy_function=shutil.copy)


@pytest.mark.slow
def test_the_whole_pipeline_is_compiled(prepared, models):
    embedder = opened(prepared.source, models)
    assert embedder.runtime == "onnx-int8"
    assert np.allclose(embedder.embed_passages(TEXTS), prepared.original.encode_document(TEXTS), atol=0.005)
    assert np.allclose(embedder.embed_query(TEXTS[1]), prepared.original.encode_query(TEXTS[1]), atol=0.005)
    assert np.array_equal(embedder.embed_query("ABC"), embedder.embed_query("abc"))


@pytest.mark.slow
def test_two_processes_compile_once(prepared):
    fingerprint = opened(prepared.source, prepared.models).fingerprint
    assert sorted(prepared.outputs, key=len) == [["Preparing", fingerprint], ["Preparing", "Compiling", fingerprint]]


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx", "tokenizer.json", "tokens.table"])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[::-1], lambda data: b"[]"])
@pytest.mark.slow
def test_damage_is_noticed(prepared, models, name, damage):
    (path,) = models.rglob(name)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ModelUnavailable, match=r"damaged.*vaultmem index"):
        opened(prepared.source, models)


@pytest.mark.slow
def test_damage_is_mended_even_after_a_kill(prepared, models):
    next(models.rglob("model.onnx")).unlink()
    with start_preparing(prepared.source, models) as victim:
        while not (children := psutil.Process(victim.pid).children()):
            assert victim.poll() is None
        victim.kill()
    with pytest.raises(ModelUnavailable, match="vaultmem index"):
        opened(prepared.source, models)
    mended, before = opened(prepared.source, models, may_prepare=True), opened(prepared.source, prepared.models)
    assert mended.fingerprint == before.fingerprint
    assert np.array_equal(mended.embed_passages(TEXTS), before.embed_passages(TEXTS))
    assert len(list(models.glob("*/build-*"))) == 1
    assert all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children)


@pytest.mark.slow
def test_a_model_that_vanishes_after_opening_is_an_error(prepared, models):
    embedder = opened(prepared.source, models)
    shutil.rmtree(models)
    with pytest.raises(ModelUnavailable, match=r"cannot load.*vaultmem index"):
        embedder.embed_query("a")


@pytest.mark.slow
def test_another_device_waits_for_index(prepared, models):
    with pytest.raises(ModelUnavailable, match=r"device cuda:7.*vaultmem index"):
        opened(prepared.source, models, device="cuda:7")


@pytest.mark.slow
def test_new_weights_wait_for_index(prepared, models):
    weights = prepared.source / "model.safetensors"
    was = weights.stat()
    try:
        weights.touch()
        with pytest.raises(ModelUnavailable, match=r"has changed.*vaultmem index"):
            opened(prepared.source, models)
    finally:
        os.utime(weights, ns=(was.st_atime_ns, was.st_mtime_ns))


@pytest.mark.slow
def test_a_model_that_will_not_compile_runs_as_it_is(tmp_path, capfd):
    original = tiny_model(tmp_path / "tiny", include_prompt=False)
    capfd.readouterr()
    opened(tmp_path / "tiny", tmp_path / "models", may_prepare=True)
    shutil.rmtree(tmp_path / "tiny")
    embedder = opened(tmp_path / "tiny", tmp_path / "models")
    assert embedder.runtime == "sentence-transformers on cpu (would not compile: its pooling leaves out the prompt)"
    with ThreadPoolExecutor(2) as threads:
        passages = threads.submit(embedder.embed_passages, TEXTS)
        queries = list(threads.map(embedder.embed_query, TEXTS))
    assert capfd.readouterr() == ("", "")
    assert np.allclose(passages.result(), original.encode_document(TEXTS), atol=1e-5)
    assert np.allclose(queries, original.encode_query(TEXTS), atol=1e-5)


@pytest.mark.filterwarnings("ignore")  # The exporter has many, and normally runs where nobody hears them.
@pytest.mark.slow
def test_the_check_catches_a_graph_that_strays(tmp_path, monkeypatch):
    from vaultmem.models.preparation import compiler

    model = tiny_model(tmp_path / "tiny")
    round_rows = compiler.round_rows
    monkeypatch.setattr(compiler, "round_rows", lambda matrix, limit: round_rows(-matrix, limit))
    with pytest.raises(compiler.WillNotCompile, match="strays"):
        compiler.compile_model(model, "", "", tmp_path)


@pytest.mark.slow
def test_code_that_comes_with_a_model_is_never_run(prepared, tmp_path):
    source = shutil.copytree(prepared.source, tmp_path / "custom")
    (source / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: pass")
    (source / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]))
    with pytest.raises(ValueError, match="trust_remote_code"):
        _load(str(source), _Request(str(source), "", EMBEDDER, "cpu", ""))
    assert not (tmp_path / "ran").exists()


def test_nothing_is_prepared_unasked(tmp_path):
    with pytest.raises(ModelUnavailable, match="vaultmem index"):
        opened("some/model", tmp_path / "models")
    assert not (tmp_path / "models").exists()


def test_a_missing_model_folder_is_an_error(tmp_path):
    with pytest.raises(ModelUnavailable, match="no model folder"):
        opened(tmp_path / "absent", tmp_path / "models", may_prepare=True)


def test_an_unusable_cache_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ModelUnavailable, match="VAULTMEM_CACHE_DIR"):
        opened(tmp_path / "absent", tmp_path / "file", may_prepare=True)


@pytest.mark.slow
def test_an_unreachable_hub_is_an_error(tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ModelUnavailable, match=r"cannot download some/model.*vaultmem index"):
            opened("some/model", tmp_path, may_prepare=True)
    assert list(tmp_path.glob("*/*")) == []


@pytest.mark.slow
def test_a_change_to_the_code_that_prepares_a_model_outdates_its_build(prepared, tmp_path):
    shutil.copytree(PROJECT / "vaultmem", tmp_path / "vaultmem")
    with (tmp_path / "vaultmem/models/preparation/compiler.py").open("a") as file:
        file.write("CHANGED = True\n")
    code = PREPARE.replace("may_prepare=True", "may_prepare=False")
    command = [sys.executable, "-c", code, prepared.source, prepared.models]
    assert subprocess.run(command, cwd=PROJECT, capture_output=True).returncode == 0
    assert "another version" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
