import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultmem.notes.text import without_comments


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        ("a %% b %% c <!-- d --> e", "a  c  e"),
        ("a\n%%\nb\n\nc\n%%\nd", "a\n\n\n\n\n\nd"),
        ("a <!-- b\n%% c --> d", "a \n d"),
        ("a %% it`s %% b `c`", "a  b `c`"),
        ("$5 %% b %% 6$", "$5  6$"),
        ("a\n%% never closed\nb", "a\n\n"),
    ],
)
def test_a_comment_is_taken_out(text, visible):
    assert without_comments(text) == visible


@pytest.mark.parametrize(
    "text", ["`%% a %%`", "```mermaid\n%% a\n```\nb", "    <!-- a -->", "100%% cotton", "\\%% a \\%% \\<!-- b -->"]
)
def test_a_mark_that_opens_no_comment_stays(text):
    assert without_comments(text) == text


@given(st.lists(st.sampled_from(["%%", "<!--", "-->", "\n", "`", "```", " ", "a", "\\"])).map("".join))
def test_every_line_keeps_its_number(text):
    assert without_comments(text).count("\n") == text.count("\n")
