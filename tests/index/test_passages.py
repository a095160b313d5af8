import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vaultmem.index.passage import LONGEST, TARGET, Passage, note_spans
from vaultmem.index.terms import matching_words, terms
from vaultmem.notes.note import Note

PIECES = ["\n", "\n\n", "\r\n", "\r", "# ", "## é", "---\n", "a: b\n", "```", "===", "> ", "- ", " ", "\u2028", "\f"]
LONG = ["Some words. " * 30, "漢" * 700, " " * 1200]
texts = st.lists(st.sampled_from(PIECES + LONG) | st.text(st.characters(min_codepoint=32, codec="utf-8")), max_size=25)


def squeezed(text):
    return "".join(text.split())


@settings(max_examples=300)
@given(st.sampled_from(["", "---\ntitle: x\n---\n", "---\n---\n", "---\na: " + "b " * 900 + "\n---\n"]), texts)
@pytest.mark.slow
def test_passages_lie_on_their_lines_and_drop_no_text(frontmatter, pieces):
    note = Note("n.md", (frontmatter + "".join(pieces)).encode())
    spans = note_spans(note)
    for span in spans:
        assert 1 <= span.start_line <= span.end_line <= len(note.lines)
        assert span.text in "\n".join(note.lines[span.start_line - 1 : span.end_line])
        assert span.text.count("\n") == span.end_line - span.start_line
        assert len(squeezed(span.text)) <= LONGEST + TARGET + 20
    assert squeezed("".join(span.text for span in spans)) == squeezed(note.text)


def test_a_passage_ends_at_a_heading_and_names_those_above_it():
    spans = note_spans(Note("n.md", b"# A\n## B\none\n\ntwo\n### C\nthree\n## D\nfour\n"))
    assert [(s.heading, s.start_line, s.end_line) for s in spans] == [
        ("A > B", 1, 5),
        ("A > B > C", 6, 7),
        ("A > D", 8, 9),
    ]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Press **Save**, then see [[Sync|the guide]].", "Press Save, then see the guide."),
        ("Open `.env` (or *both*).", "Open .env (or both)."),
    ],
)
def test_the_model_reads_a_passage_without_its_markup(text, read):
    passage = Passage("n.md", "N", "note", "", 1, 1, 0, text, None, None, None)
    assert passage.meaning.splitlines()[-1] == read


@given(st.text("aCb1#+_ -.", max_size=30))
def test_the_same_words_match_with_or_without_an_accent_elsewhere(text):
    wanted = frozenset(terms(text))
    assert matching_words(text, wanted) == matching_words(f"{text} ñ", wanted)
