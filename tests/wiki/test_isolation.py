"""Nothing outside a caller's scopes is shown or changed by the wiki's operations, not even by way of git."""

import pytest

import vaultmem
from tests.support import commit, git

PLACES = {"team": "wiki", "person:p": "people/p", "site:shop": "sites/shop"}
MOVED = "A text that is long enough for git to follow it when it moves.\n"


def notes_in(folder, word):
    properties = f'---\ntype: decision\nowner: {word}\n{word}: 1\nclient: "[[open]]"\nsupersedes: "[[open]]"\n---\n'
    return {
        f"{folder}/{word}.md": f"{properties}{word} [[open]]\n- [ ] {word}",
        f"{folder}/{word} (conflict 0a1b2c).md": word,
        f"{folder}/{word}.canvas": f'{{"nodes": [{{"type": "text", "text": "{word} [[open]]"}}]}}',
    }


@pytest.mark.slow
@pytest.mark.parametrize("scope", PLACES)
def test_no_operation_tells_of_another_scope(root, scope):
    own, others = PLACES[scope], [folder for name, folder in PLACES.items() if name != scope]
    hidden = notes_in(others[0], "walrus") | notes_in(others[1], "walrus")
    vaultmem.init_vault(root, private_people=False)
    commit(root, {})
    commit(root, hidden | {f"{others[0]}/walrus-draft.md": MOVED}, "walrus", message="walrus")
    (root / own).mkdir(parents=True, exist_ok=True)
    git(root, "mv", f"{others[0]}/walrus-draft.md", f"{own}/open.md")
    commit(root, {}, message="Move the walrus")
    with vaultmem.open_vault() as whole:
        whole.list()  # So that the index holds all.
        vault = whole.view(scopes=[scope])
        calls = [
            lambda: vault.list(checkboxes=True),
            lambda: vault.list(where="owner=x", kind="x"),
            lambda: vault.list(about="open", open=True),
            lambda: vault.list(about="walru"),
            vault.activity,
            lambda: vault.activity(about="open"),
            lambda: vault.history("open"),
            lambda: vault.links("open"),
            vault.lint,
            vault.conflicts.list,
            lambda: vault.notes.new("decision", "Walru", "x", "walru"),
            lambda: vault.notes.append("walru", "x"),
        ]
        for call in calls:
            assert "walrus" not in said(call)
        assert [version.change for version in vault.history("open").versions] == ["added"]
        assert vault.history("open").holds
        for path in hidden:
            for attempt in (vault.history, vault.read, lambda copy: vault.conflicts.resolve(copy, "copy")):
                with pytest.raises(vaultmem.NotFound):
                    attempt(path)


def said(call):
    try:
        return str(call())
    except vaultmem.VaultError as error:
        return str(error)
