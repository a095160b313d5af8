import pytest

from vaultmem.entries.file import EntryFile
from vaultmem.entries.store import EntryStore


@pytest.fixture
def short_files(monkeypatch):
    monkeypatch.setattr("vaultmem.entries.store.PART_BYTES", 200)


@pytest.mark.slow
@pytest.mark.usefixtures("short_files")
def test_a_long_log_goes_on_in_further_files_and_reads_as_one(vault):
    paths = [vault.log.add(f"Step {number}.").path for number in range(25)]
    assert paths[2] == paths[0].replace(".md", " 2.md")
    assert [entry.text for entry in vault.log.show().entries] == [f"Step {number}." for number in range(25)]
    assert "Step 24." in vault.context().text


@pytest.mark.slow
@pytest.mark.usefixtures("short_files")
def test_a_retry_is_recognised_in_an_earlier_part(vault):
    messages = vault.person("ana").messages
    first = messages.add("Hello.", "user", request_id="r1")
    for number in range(25):
        messages.add(f"More {number}.", "user")
    assert messages.add("Hello.", "user", request_id="r1").path == first.path
    assert [message.text for message in messages.list(last=2).entries] == ["More 23.", "More 24."]


def test_an_append_parses_nothing(vault, monkeypatch):
    vault.log.add("First.")
    monkeypatch.setattr(EntryFile, "_entry_in", lambda *_: pytest.fail("an entry was parsed"))
    path = vault.log.add("Second.", request_id="r1").path
    assert (vault.path / path).read_text().count("  > ") == 2


@pytest.mark.slow
@pytest.mark.usefixtures("short_files")
@pytest.mark.parametrize(("conversation", "most"), [("new-1", 0), ("old-1", 6), (None, 6)])
def test_the_last_messages_cost_only_the_files_that_hold_them(vault, monkeypatch, conversation, most):
    messages = vault.person("ana").messages
    for number in range(30):
        messages.add(f"More {number}.", "user", "old-1")
    read, paths = EntryStore.read, []
    monkeypatch.setattr(EntryStore, "read", lambda store, path: paths.append(path) or read(store, path))
    texts = [message.text for message in messages.list(last=2, conversation=conversation).entries]
    assert texts == (["More 28.", "More 29."] if most else [])
    assert len(paths) <= most
