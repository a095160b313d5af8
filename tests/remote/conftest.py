"""One real server for these tests. It has a machine of its own, so each test's machine has no clone."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import vaultmem
from tests.remote.relay import Relay
from tests.serving import Serving
from tests.support import put, use_machine
from vaultmem.server.tokens import Tokens

NOTES = {
    "vaultmem.toml": 'format = 1\n[model]\nprovider = "openai"\nname = "none"\n',  # Keywords are enough.
    "lessons/pin.md": "Pin image tags.",
    "wiki/Backups.md": "---\nowner: ana\nchecked: 2026-03-02\n---\nBackups are kept for 35 days. See [[Hosting]].",
    "wiki/Hosting.md": "We rent two servers.",
    "sites/shop/shipping.md": "We ship to Portugal.",
}


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        use_machine(tmp_path_factory.mktemp("server"), patch)
        root = put(Path(vaultmem.init_vault(tmp_path_factory.mktemp("team") / "vault", "ops").path), NOTES)
        tokens = Tokens(root)
        serving = Serving(root, "--no-sync").__enter__()
    yield SimpleNamespace(url=serving.url, root=root, tokens=tokens)
    serving.__exit__()


@pytest.fixture
def operator(machine):
    """A name that no other test has."""
    return machine.name


@pytest.fixture
def token(server, operator):
    return server.tokens.add(operator, None, ["team", "people", "staff"], False).token


@pytest.fixture
def local(server, operator):
    """The server's vault, opened directly."""
    with vaultmem.open_vault(server.root, operator, scopes=["team", "people", "staff"]) as vault:
        yield vault


@pytest.fixture
def relay(server):
    with Relay(server.url) as running:
        yield running
