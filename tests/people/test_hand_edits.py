"""facts.md as people edit it."""

import pytest

from tests.support import second_clone
from vaultmem import open_vault


@pytest.fixture
def file(vault, root):
    (root / "people/ana").mkdir(parents=True)
    for street in ("1 Elm St", "2 Oak St"):
        vault.person("ana").facts.set(street, "address")
    return root / "people/ana/facts.md"


def current(vault):
    return [fact.text for fact in vault.person("ana").facts.list().facts]


def without_current_fact(file):
    """The file's text with no current fact, and that fact's lines."""
    text = file.read_text()
    fact = text[text.index("- ") : text.index("## Replaced")]
    return text.replace(fact, ""), fact


def type_at_top(file, line):
    file.write_text(file.read_text().replace("## Replaced", f"{line}\n\n## Replaced"))


def test_a_line_typed_under_replaced_is_not_current(vault, file):
    file.write_text(file.read_text() + "\n- Has a dog.\n")
    vault.person("ana").facts.set("Likes rye.")
    assert current(vault) == ["2 Oak St", "Likes rye."]


def test_a_fact_moved_under_replaced_is_not_current(vault, file):
    file.write_text("\n".join(without_current_fact(file)))
    assert current(vault) == []


def test_a_line_under_a_later_heading_is_current(vault, file):
    file.write_text(file.read_text() + "\n## Pets\n- Has a dog.\n")
    assert current(vault) == ["2 Oak St", "Has a dog."]


def test_deleting_the_current_fact_does_not_revive_the_old_one(vault, file):
    file.write_text(without_current_fact(file)[0])
    assert current(vault) == []


@pytest.mark.parametrize("line", ["- address: 3 Ash St", "Address: 3 Ash St", "- **address:** 3 Ash St"])
def test_a_typed_key_replaces_the_written_value(vault, file, line):
    type_at_top(file, line)
    assert current(vault) == ["3 Ash St"]


def test_setting_a_key_replaces_the_typed_value(vault, file):
    type_at_top(file, "- address: 3 Ash St")
    vault.person("ana").facts.set("4 Fir St", "address")
    assert current(vault) == ["4 Fir St"]


def test_forgetting_a_key_takes_its_typed_value_and_its_history(vault, file):
    type_at_top(file, "- address: 3 Ash St")
    vault.person("ana").facts.forget("address")
    assert vault.person("ana").facts.list(history=True).facts == ()


def test_forgetting_a_key_takes_history_whose_link_was_deleted(vault, file):
    file.write_text(without_current_fact(file)[0])
    vault.person("ana").facts.forget("address")
    assert vault.person("ana").facts.list(history=True).facts == ()


def test_a_new_value_stays_pinned(vault):
    vault.person("ana").facts.set("Peanuts.", "allergy", pin=True)
    vault.person("ana").facts.set("Peanuts and sesame.", "allergy")
    assert [fact.pinned for fact in vault.person("ana").facts.list().facts] == [True]


@pytest.mark.slow
def test_a_move_under_replaced_survives_a_merge(vault, root, file):
    with open_vault(second_clone(root), "other") as other:
        other.person("ana").facts.set("Likes rye.", sync=True)
    file.write_text("\n".join(without_current_fact(file)))
    vault.sync()
    assert current(vault) == ["Likes rye."]
