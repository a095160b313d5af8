"""A page's Markdown becomes plain text that says the same."""

import pytest

from vaultmem.answers.pieces import pieces_of
from vaultmem.index.passage import Passage


def pieces(text, header=""):
    return pieces_of(Passage("a.md", "a", "page", "", 10, 20, 0, text, None, None, None, header))


@pytest.mark.parametrize(
    ("markdown", "texts"),
    [
        ("# Title\nA **bold** ==word==. A [[Page|link]]![[a.png]]. ^id", ["A bold word.", "A link."]),
        ("[Book](https://a.example/b) or [read](b.md)", ["Book (https://a.example/b) or read"]),
        ("~~£20~~ £15 (was ~~£18~~)", ["(no longer: £20) £15 (was £18)"]),
        ("20*30*40 cm, ~5 or ~10 kg", ["20*30*40 cm, ~5 or ~10 kg"]),
        ("It has vitamin C. The rest is by J. Roe.", ["It has vitamin C.", "The rest is by J. Roe."]),
        ("`a *b* [c](d)`", ["a *b* [c](d)"]),
        ("> [!tip] Steps\n>\n> 3. Wash\n>    it\n> 4. [x] Dry", ["Steps", "3. Wash it", "4. Dry"]),
        ("    - nested\n- outer", ["- nested", "- outer"]),
        ("|Job|Small|Large|\n|-|-|-|\n|Wash||£9 \\| £12|", ["Job: Wash, Large: £9 | £12"]),
        ("| Mon | 9 |\n| Tue | 10 |", ["Mon: 9", "Tue: 10"]),
        (">" * 2000 + " deep", ["deep"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_markup_goes_and_meaning_stays(markdown, texts):
    assert [piece.text for piece in pieces(markdown)] == texts


def test_a_row_below_an_earlier_header_keeps_its_line():
    rows = pieces("| Café | £2 |\n| Té | £3 |", header="| Drink | Price |\n|---|---|\n")
    assert [(row.labelled, row.start_line) for row in rows] == [
        ("Drink: Café. Price: £2", 10),
        ("Drink: Té. Price: £3", 11),
    ]
