"""Footnotes, moved into the sentence that cites them. A passage or an answer then cannot lose its condition."""

import re

from vaultmem.base.wording import one_line
from vaultmem.ingest.formats.tables import check_size

START, END = "\ue002", "\ue003"
"""Enclose a footnote that has been put in place of its mark."""
MARK = re.compile(r"[⁰¹²³⁴-⁹]+|(?:\\\*)+|[†‡]")
# A paragraph that starts with a mark, perhaps in italics.
_NOTE = re.compile(rf"[*_]*({MARK.pattern})\)? ?(?=[^\W\d]|[\d$€£(])(.+)", re.DOTALL)
_NEXT_NOTE = re.compile(rf"  \n(?={MARK.pattern})")
_POWER = r"(?:(?<=[\s\d/]m)|(?<=[ckm]m|ft))[²³]"  # As in 12 m², which cites nothing.
_AFTER_WORD = r"(?<=[\w.,;:!?%)’”\"€$£*~†])(?<![⁰¹²³⁴-⁹])(?<!\\\*)"
_CITATION = re.compile(rf"{_AFTER_WORD}(?!{_POWER})(?>({MARK.pattern}))(?![\w/])")
_PLACED = re.compile(rf"([.!?,;:]?) {{0,2}}((?:,?{START}[^{START}{END}]*{END})+)")


def with_footnotes(markdown: str) -> str:
    """Put each footnote in brackets where it is cited. A mark stands for the next paragraph that starts with it."""
    paragraphs = _NEXT_NOTE.sub("\n\n", markdown).split("\n\n")
    notes: dict[str, tuple[int, str]] = {}
    cited: set[int] = set()
    size = 0

    def in_place(mark: re.Match[str]) -> str:
        nonlocal size
        if mark[1] not in notes:
            return mark[0]
        at, note = notes[mark[1]]
        cited.add(at)
        check_size(size := size + len(note))
        return START + (note.replace("|", r"\|") if mark.string.startswith("|") else note) + END

    for at, paragraph in reversed(list(enumerate(paragraphs))):
        if note := _NOTE.fullmatch(paragraph.strip()):
            notes[note[1]] = at, note[2].rstrip("*_") if paragraph.strip()[0] in "*_" else note[2]
        elif not paragraph.startswith("```"):
            paragraphs[at] = _CITATION.sub(in_place, paragraph)
    text = _PLACED.sub(_in_brackets, "\n\n".join(text for at, text in enumerate(paragraphs) if at not in cited))
    return text.replace(START, " (").replace(END, ")")


def _in_brackets(placed: re.Match[str]) -> str:
    """Before the sentence's full stop, which keeps them in it."""
    notes = re.findall(f"{START}(.*?){END}", placed[2], re.DOTALL)
    return "".join(f" ({one_line(note).removesuffix('.')})" for note in notes) + placed[1]
