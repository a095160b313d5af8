import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import vaultmem
from tests.support import MODELS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch) -> Path:
    """Every test gets a machine of its own: home, settings and cache. Only compiled models are shared."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("VAULTMEM_", "GIT_", "CLAUDE_", "XDG_")):
            monkeypatch.delenv(name)
    (home / "cache").mkdir()
    MODELS.mkdir(parents=True, exist_ok=True)
    (home / "cache" / "models").symlink_to(MODELS)
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface"))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("VAULTMEM_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("VAULTMEM_CONFIG_DIR", str(home / "config"))
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def root(tmp_path) -> Path:
    """A new vault, in which the machine's operator is `ops`."""
    return Path(vaultmem.init_vault(tmp_path / "vault", "ops").path)


@pytest.fixture
def vault(root):
    with vaultmem.open_vault(root) as opened:
        yield opened
