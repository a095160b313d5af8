import pytest

from vaultmem.notes.prose import plain, without_code_and_tables


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("# Title\n- [ ] Call **[[People/Bea|Bea]]** ![[photo.png]] on [Monday](x.md) ^abc", "Call Bea on Monday"),
        ("> [!note] It is ==urgent==\n\n<br>", "It is urgent"),
        ("Use `a == b` in `__init__.py`", "Use `a == b` in `__init__.py`"),
        (r"Clear src/*/cache/* and C:\Users\_old", r"Clear src/*/cache/* and C:\Users\_old"),
        ("```sh\n# as root\nreboot\n```", "# as root reboot"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "| a | b | | 1 | 2 |"),
        ("Above a rule\n---\nbelow", "Above a rule below"),
        ("42.", "42."),
    ],
)
def test_plain_text_drops_markup_and_keeps_what_was_said(markdown, text):
    assert plain(markdown) == text


def test_code_and_tables_can_be_left_out():
    assert plain(without_code_and_tables("| cut | row |\n\nBefore\n~~~\ncode\n~~~\nafter")) == "Before after"
