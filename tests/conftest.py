from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import vaultmem
from tests.hooking import KEYWORDS_ONLY, Agent
from tests.support import MODELS, as_connected, put, repository, use_machine
from vaultmem.backends.backend import Caller
from vaultmem.backends.local import LocalBackend
from vaultmem.base.settings.schema import ReaderSettings, RerankerSettings
from vaultmem.models.reader import Reader
from vaultmem.models.reranker import Reranker

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch) -> Path:
    """Every test gets a machine of its own: home, settings and cache. Only compiled models are shared."""
    return use_machine(tmp_path_factory.mktemp("home"), monkeypatch)


@pytest.fixture
def root(tmp_path) -> Path:
    """A new vault, in which the machine's operator is `ops`."""
    return Path(vaultmem.init_vault(tmp_path / "vault", "ops").path)


@pytest.fixture
def vault(root):
    with vaultmem.open_vault(root) as opened:
        yield opened


@pytest.fixture
def reranker(monkeypatch):
    """The real cross-encoder, which is compiled once on a machine. Name it before `vault`. Other tests have none."""
    monkeypatch.delenv("VAULTMEM_RERANKER_ENABLED")
    Reranker.prepared(RerankerSettings().model, MODELS, may_prepare=True)


@pytest.fixture
def reader(monkeypatch):
    """The real reader, likewise."""
    monkeypatch.delenv("VAULTMEM_READER_ENABLED")
    Reader.prepared(ReaderSettings().model, MODELS, may_prepare=True)


@pytest.fixture
def agent(root, tmp_path):
    """Claude Code in the connected repository `shop`."""
    put(root, KEYWORDS_ONLY)
    folder = repository(put(tmp_path / "shop", {"db/migrations/001.sql": "", "src/app.ts": ""}))
    as_connected(root, folder)
    backend = LocalBackend(root, Caller())
    yield Agent(backend, folder)
    backend.close()
