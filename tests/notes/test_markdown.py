import pytest

from vaultmem.notes.note import Note


def parsed(text):
    return Note("n.md", text.encode()).markdown


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[[A]] ![[b.png|100]] [[ C/D#E#F |x]] [[#^id]]", [("A", ""), ("b.png", ""), ("C/D", "E#F"), ("", "^id")]),
        ("| a |\n|---|\n| [[A\\|shown]] |", [("A", "")]),
        ('é [x](My%20Note.md#A%20B) [y](<Ñ o.md> "title")', [("My Note.md", "A B"), ("Ñ o.md", "")]),
        ("[![badge](b.png)](A.md)", [("b.png", ""), ("A.md", "")]),
        ("[![badge](https://example.com/b.png)](A.md)", [("A.md", "")]),
        ("[![badge](b.png)](https://example.com)", [("b.png", "")]),
        ("[x](A(1).md) [y]()", [("A(1).md", "")]),
        ("[x][ref]\n\n[ref]: A.md", [("A.md", "")]),
        ('---\nup: "[[A]]"\n---\n', [("A", "")]),
        ("[x](https://example.com/a.md) [y](mailto:a@example.com) \\[[A]]", []),
        ("`[[A]]` $[[B]]$\n\n```\n[[C]]\n```\n\n    [[D]]\n\n> ~~~\n> [x](E.md)\n> ~~~", []),
    ],
)
def test_links(text, links):
    assert [(link.target, link.anchor) for link in parsed(text).links] == links


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        (
            "#one, #two/deep. #año #🙂 #y1984 **#bold** #a_b-c",
            ["one", "two/deep", "año", "🙂", "y1984", "bold", "a_b-c"],
        ),
        ("# Heading #tag", ["tag"]),
        ("#1984 a#b https://example.com/#c [[A #d]] `#e` \\#f [x](#g)\n\n```\n#h\n```", []),
        ('---\ncolour: "#fff"\n---\n<span style="color: #abc">x</span>', []),
    ],
)
def test_tags(text, tags):
    assert parsed(text).tags == tags


def test_headings_and_block_ids():
    markdown = parsed(
        "---\na: b\n---\n# Año ##\n\nC#\n--\n\n```\n# no ^no\n```\ntext ^Id-1\n\n2^10\n\n![[a.png]]^pic\n"
    )
    assert [(h.level, h.text, h.line) for h in markdown.headings] == [(1, "Año", 4), (2, "C#", 6)]
    assert markdown.block_ids == {"id-1": 12, "pic": 16}
