"""A note's text as prose: without machine data or markup, cut to a line, or as the sentence around a link."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyromark

from vaultmem.base.results import Mention
from vaultmem.base.wording import one_line, shortened
from vaultmem.notes.note import Note, once_for_each_note
from vaultmem.notes.text import without_spans

if TYPE_CHECKING:
    from vaultmem.notes.markdown import Link

_MACHINE_DATA = re.compile(
    r"^```(?:compressed-json|json(?=\n\{\s*\"type\": ?\"excalidraw\"))\n(?:(?!```).*\n)*+(?:```)?"  # A drawing.
    r"|data:[\w/+.-]{1,60}(?:;[\w=-]{1,30}){0,3},[^\s)\"'>]{60,}"  # A file within its own address.
    r"|(?:^[ \t>]*+[A-Za-z0-9+/]{60,}+={0,2}\n\n?){3,}(?:[A-Za-z0-9+/]++={0,2}$)?"  # Base64 in lines.
    r"|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}+={0,2}"
    r"|\b(?:d|points)=\"[\d\s.,MmLlHhVvCcSsQqTtAaZze-]{100,}+\"",  # The shapes of an SVG.
    re.MULTILINE,
)
_DATA_HINTS = ("compressed-json", "excalidraw", "data:", ' d="', ' points="')
_MIN_BASE64_CHARS = 60
_BASE64_LINE = re.compile(rf"[A-Za-z0-9+/]{{{_MIN_BASE64_CHARS}}}")
_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_WIKILINKS
# A checkbox, a callout's type, a highlight, a block id, and the half of a bold mark that a cut has left.
_OTHER_MARKUP = re.compile(
    r"^\[[^\0]\] |^\[![\w-]+\][+-]?|(?<!\S)==(?=\S)|(?<=\S)==(?!\w)| \^[\w-]+$|\*\*", re.MULTILINE
)
_CODE = "\0"
"""Stands in for code while other markup is removed."""
_LONE_TAG = re.compile(r"<[^<>\n]*>")
_TABLE_ROW = re.compile(r"^[ \t>]*+\|.*", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\.[a-z]\.) |(?<=[。！？])")

_DIAGRAM_FENCE = re.compile(r"(?i)[`~]+ *(?:mermaid|plantuml|puml|dot|graphviz|d2|ditaa|svgbob|tikz|nomnoml)\b")
_DRAWING = re.compile(r"[┌┐┘┬┴┼▼▲►◄╔╗╚╝]|│.*│|\+-{3,}|\|.*\|.*(?:-->|<--)")
_DRAWING_CHARS = 120  # The start of a line, in which that is looked for.
_LINK_DEFINITION = re.compile(r"^ {0,3}\[[^\^\]\n][^\]\n]*\]:[ \t]*\S+(?:[ \t]+[\"'(].*)?$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{\{[^{}\n]*\}\}|<%.*?%>|\b(?:TBD|TODO)\W*$", re.MULTILINE)
_HEADING_OR_LINKS = re.compile(
    r"#{1,6} .*|(?:\d+[.)] |See(?: also)?:? |Related:? )?"
    r"(?:[^\w\[]|!?\[\[[^\[\]]*+\]\]|!?\[[^\[\]]*+\](?:\([^()]*+\)|\[[^\[\]]*+\])|https?://\S++)*+"
)

_SENTENCE_WINDOW_CHARS = 300
"""How far before and after a link its sentence is looked for."""
_MAX_SENTENCE_CHARS = 300
# The end of a sentence, of a paragraph or of a heading, or the start of an item, a row or a heading.
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\.[a-z]\.)\s+(?![^\[\]]*\]\])|(?<=[。！？])|\n[ \t>]*\n"
    r"|\n(?=[ \t>]*(?:[-*+] |\d+[.)] |\||#{1,6} ))|^(?:#{1,6} .*|---|- .*<!-- \{.*)\n",
    re.MULTILINE,
)
_NOT_SHOWN = re.compile(r"!(?=\[\[)|\A\s*#{1,6} ")


def without_machine_data(text: str) -> str:
    """The text without base64 and drawing data. Every line keeps its number."""
    may_hold_base64 = any(_BASE64_LINE.search(word) for word in text.split() if len(word) >= _MIN_BASE64_CHARS)
    if not may_hold_base64 and not any(hint in text for hint in _DATA_HINTS):
        return text  # The search below is slow, and few notes need it.
    return without_spans(text, (found.span() for found in _MACHINE_DATA.finditer(text)))


def diagram_lines(note: Note) -> list[tuple[int, int]]:
    """The first and last line of each diagram. To a reader who gets a passage alone, it says nothing."""
    blocks = [(start, end) for start, end in note.markdown.fenced_code if _is_diagram(note.text[start:end])]
    return [(note.markdown.line_at(start), note.markdown.line_at(end - 1)) for start, end in blocks]


def _is_diagram(block: str) -> bool:
    lines = block.split("\n")[1:-1]
    return (
        bool(_DIAGRAM_FENCE.match(block))
        or sum(bool(_DRAWING.search(line[:_DRAWING_CHARS])) for line in lines) * 2 > len(lines) > 2
    )


def says_something(markdown: str) -> bool:
    """Whether a text is more than headings, links and a template's placeholders."""
    lines = (line for line in _PLACEHOLDER.sub("", markdown).split("\n") if not _HEADING_OR_LINKS.fullmatch(line))
    return any(character.isalnum() for line in lines for character in line)


def without_link_definitions(markdown: str) -> str:
    return _LINK_DEFINITION.sub("", markdown)


def without_code_and_tables(passage: str) -> str:
    """A passage may start in the middle of a table, where no parser sees one. So each row goes by itself."""
    from vaultmem.notes.markdown import Markdown

    return _TABLE_ROW.sub("", without_spans(passage, Markdown(passage).fenced_code))


def plain(markdown: str) -> str:
    """On one line, without headings, images and markup. A link becomes its text, and code stays as it is."""
    pieces = list(_text_pieces(markdown.lstrip().replace(_CODE, " ").encode(errors="replace")))
    prose = _OTHER_MARKUP.sub("", "".join(_CODE if is_code else text for text, is_code in pieces))
    code = (text for text, is_code in pieces if is_code)
    return one_line(re.sub(_CODE, lambda _: next(code), prose))


def _text_pieces(source: bytes) -> Iterator[tuple[str, bool]]:
    """What a reader sees, each with whether it is code. It is cut from the source, so paths and patterns stay whole."""
    events: Any = pyromark.events_with_range(source.decode(), options=_OPTIONS)
    hidden_until = code_until = 0
    for event, span in events:
        start, end = span["start"], span["end"]
        if start < hidden_until:
            continue
        match event:
            case {"Start": {"Heading": _} | {"Image": _}} if source[start] in b"#!":  # Text above a `---` stays.
                hidden_until = end
            case {"Start": {"CodeBlock": _}}:
                code_until = end
            case {"Text": _} | {"Code": _} | {"InlineHtml": _}:
                start -= source[start - 1 : start] == b"\\"  # The parser leaves out the backslash of an escape.
                yield source[start:end].decode(), "Code" in event or start < code_until
            case {"Html": line} if not _LONE_TAG.fullmatch(line.strip()):
                yield line, False
            case {"Start": "Emphasis"} | {"End": "Emphasis"}:  # It may be a glob, as in src/*/tests/*.
                yield chr(source[start]), False
            case {"Start": "TableCell"} | {"End": "TableRow" | "TableHead"}:
                yield "| ", False
            case {"Start": "Item"} if source[start:end].rstrip(b".)\n").isdigit():  # An answer such as "42."
                yield source[start:end].decode(), False
            case {"Start": "Strong" | {"Link": _}} | {"End": "Strong" | "Link"}:
                pass
            case _:
                yield "\n", False


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def opening(markdown: str, length: int) -> str:
    """As many of the first sentences as fit, as plain text. If not even one does, its first words."""
    text = plain(without_machine_data(markdown[: 20 * length]))
    kept = ""
    for sentence in sentences(text):
        if len(kept) + len(sentence) >= length:
            break
        kept = f"{kept} {sentence}".lstrip()
    if len(kept) >= min(length // 3, len(text)):
        return kept
    return shortened_at_a_word(text, length)


def shortened_at_a_word(text: str, length: int) -> str:
    return re.sub(r" \S{0,15}…\Z", "…", shortened(text, length))


@once_for_each_note
def mentions_in(note: Note, links: list[tuple["Link", str]]) -> tuple[Mention, ...]:
    """The sentence around each link, which says why two notes are linked. A link in a comment has none."""
    found: dict[tuple[str, str], Mention] = {}
    for link, target in links:
        if not note.markdown.is_in_comment(link.start):
            sentence = shortened(
                plain(_NOT_SHOWN.sub("", _sentence_around(note, link))).strip("| "), _MAX_SENTENCE_CHARS
            )
            found.setdefault((target, sentence), Mention(note.path, link.line, target, sentence))
    return tuple(found.values())


def _sentence_around(note: Note, link: "Link") -> str:
    if link.start < note.body_start:
        return _property_with(note, link)
    start, end = max(link.start - _SENTENCE_WINDOW_CHARS, note.body_start), link.end + _SENTENCE_WINDOW_CHARS
    comments = note.markdown.comments
    near = comments[max(bisect_left(comments, (start,)) - 1, 0) : bisect_left(comments, (end,))]
    for comment_start, comment_end in near:  # The cut must not fall within one.
        start = comment_end if comment_start < start < comment_end else start
        end = comment_start if comment_start < end < comment_end else end

    def shown(first: int, last: int) -> str:
        within = [(begins - first, ends - first) for begins, ends in near if first <= begins and ends <= last]
        return without_spans(note.text[first:last], within)

    before = _SENTENCE_BREAK.split(shown(start, link.start))[-1]
    after = _SENTENCE_BREAK.split(shown(link.end, end))[0]
    if re.match(r"\s*(?:#{1,6} |\|)", before):
        after = after.partition("\n")[0]
    return before + note.text[link.start : link.end] + after


def _property_with(note: Note, link: "Link") -> str:
    name = re.findall(r"(?m)^[^\s#-][^:\n]*(?=:)", note.text[: link.start])
    return f"{name[-1] if name else 'property'}: {link.target}"
