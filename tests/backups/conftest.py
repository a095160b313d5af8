import pytest

import vaultmem
from tests.hooking import KEYWORDS_ONLY
from tests.support import put, use_machine


@pytest.fixture
def shop(root):
    """A vault with a site, and two customers who have each asked something that waits for staff."""
    put(root, KEYWORDS_ONLY | {"sites/shop/Hours.md": "We open at nine.\n"})
    with vaultmem.open_vault(root) as vault:
        for person, word in (("ana", "walrus"), ("bo", "zebra")):
            vault.person(person).facts.set(f"Keeps a {word}.")
            vault.site("shop").reply(f"Do you groom a {word}?", person, "1")
        yield vault


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "first.tar.gz"


@pytest.fixture
def lose_machine(root, tmp_path_factory, monkeypatch):
    """Call it to go on with a new machine, where neither the vault nor its settings are."""

    def lose():
        root.rename(tmp_path_factory.mktemp("lost") / "vault")
        use_machine(tmp_path_factory.mktemp("home"), monkeypatch)

    return lose
