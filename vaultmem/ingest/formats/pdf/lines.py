"""Words as lines of Markdown, in the order of reading: column after column, and with tables that have no rules."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import mean

from vaultmem.ingest.formats.pdf.words import SPACE_EM, Letter, Word
from vaultmem.ingest.formats.tables import cell_text, markdown_table
from vaultmem.ingest.formats.text import CURRENCY, LOWERED, RAISED, struck_out

_GUTTER_EM = 0.8
_AMOUNT = re.compile(rf"(?:{CURRENCY})? ?\d(?:[\d.,:–-]*\d)? ?(?:{CURRENCY})?")
_LIST_MARKER = re.compile(r"\W|\(?\w{1,3}[.)]|\d+(?:\.\d)+\.?")

# Of Unicode's classes of direction: letters of either direction, digits, what joins digits, and their units.
_DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "NSM": "R", "EN": "N", "AN": "N", "CS": "j", "ES": "-", "ET": "u"}
_LEFT_TO_RIGHT = re.compile(r"L(?:[^R]*[LN])?|u?N(?:[j-]?N)*u?")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")
_MIRRORED = re.compile(r"(?<!\S)[)\]](?=\w)|(?<=\S)[(\[](?![\w(\[])")
_MIRROR = str.maketrans("()[]", ")(][")


@dataclass(frozen=True)
class Line:
    """A line of text on a page, or a whole table."""

    text: str
    baseline: float
    size: int = 0
    """Of its letters. A table, which counts as one line, has none."""
    in_margin: bool = False
    page: int = 0


Piece = list[Word]
"""The part of a row between two wide gaps, from left to right."""
Row = list[Piece]


def read_lines(words: list[Word]) -> Iterator[Line]:
    """Mostly in the order of drawing, which keeps columns apart. Turned text comes last."""
    for angle in sorted({word.angle for word in words}, key=abs):
        rows = [_pieces(row) for row in _rows([word for word in words if word.angle == angle])]
        at = 0
        while at < len(rows):
            block, columns = _aligned(rows, at)
            yield from _block_lines(block, columns)
            at += len(block)


def text_of(words: list[Word]) -> str:
    """The words of one cell, on one line."""
    return " ".join(_line([word for piece in _pieces(row) for word in piece]).text for row in _rows(words))


def _rows(words: list[Word]) -> list[list[Word]]:
    """The words that stand side by side. A cell, an amount or a field may be drawn long after its row."""
    runs: list[list[Word]] = []
    for word in words:
        if not runs or word.is_filled_in or not _is_level(runs[-1][-1], word):
            runs.append([])
        runs[-1].append(word)
    rows: list[list[Word]] = []
    for run in runs:
        is_value = run[0].is_filled_in or _AMOUNT.fullmatch(" ".join(word.text for word in run))
        earlier = rows if is_value else [row for row in rows[-3:] if min(len(row), len(run)) <= 4]
        beside = [row for row in earlier if _is_level(row[0], run[0]) and (is_value or row[-1].right <= run[0].left)]
        on_the_left = [row for row in beside if row[0].left < run[0].left]
        if on_the_left or (beside and run[0].is_filled_in):
            max(on_the_left or beside[:1], key=lambda row: row[0].left).extend(run)
        else:
            rows.append(run)
    return rows


def _is_level(one: Word, other: Word) -> bool:
    smaller, larger = sorted((one.size, other.size))
    return abs(one.baseline - other.baseline) <= min(0.55 * larger, 1.1 * smaller)


def _pieces(row: list[Word]) -> Row:
    """Split at wide gaps, but not at the even ones of a justified line. Of overprinted words, the last counts."""
    placed: list[tuple[int, Word]] = []
    for order, word in sorted(enumerate(row), key=lambda each: each[1].left):
        if placed and _overlap(placed[-1][1], word):
            placed[-1] = max(placed[-1], (order, word))
        else:
            placed.append((order, word))
    words = [word for _, word in placed]
    gaps = [word.left - before.right for before, word in pairwise(words)]
    usual = min((gap for gap in gaps if gap > SPACE_EM * words[0].size), default=0) if len(gaps) > 2 else 0
    pieces = [[words[0]]]
    for word, gap in zip(words[1:], gaps, strict=True):
        if gap > _GUTTER_EM * word.size and not (gap < min(1.15 * usual, 2.5 * word.size)):
            pieces.append([])
        pieces[-1].append(word)
    is_list_item = len(pieces) == 2 and len(pieces[0]) == 1 and _LIST_MARKER.fullmatch(words[0].text)
    return [words] if is_list_item else pieces


def _overlap(one: Word, other: Word) -> bool:
    narrower = min(one.right - one.left, other.right - other.left)
    are_alike = all(word.text[-1].isalnum() and not word.is_filled_in for word in (one, other))
    is_level = abs(one.baseline - other.baseline) < 0.3 * one.size
    return are_alike and is_level and min(one.right, other.right) - other.left > 0.7 * narrower > 0


def _aligned(rows: list[Row], start: int) -> tuple[list[Row], list[tuple[float, float]]]:
    """The rows from `start` that keep the same gutters free, and the left and right of their columns."""
    block, columns = [rows[start]], _columns([], rows[start])
    for row in rows[start + 1 :] if len(columns) > 1 else ():
        wider, word = _columns(columns, row), row[0][0]
        step = word.baseline - block[-1][0][0].baseline
        is_heading = len(row) == 1 and word.size > 1.15 * block[-1][0][0].size
        is_near = 0 < step < (3.5 if len(row) > 1 else 1.7) * word.size and not is_heading
        keeps_gutters = len({_place(left, wider) for left, _ in columns}) == len(columns)
        if not (is_near and keeps_gutters and len({_place(piece[0].left, wider) for piece in row}) == len(row)):
            break
        block, columns = [*block, row], wider
    return block, columns


def _columns(columns: list[tuple[float, float]], row: Row) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for left, right in sorted([*columns, *((piece[0].left, piece[-1].right) for piece in row)]):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], right)
        else:
            merged.append((left, right))
    return merged


def _place(left: float, columns: list[tuple[float, float]]) -> int:
    return sum(start <= left for start, _ in columns) - 1


def _block_lines(block: list[Row], columns: list[tuple[float, float]]) -> Iterator[Line]:
    """Columns of prose one after the other, or else a table."""
    if sum(len(row) > 1 for row in block) < 2:
        yield from (_line([word for piece in row for word in piece]) for row in block)
        return
    grid = [{_place(piece[0].left, columns): _line(piece) for piece in row} for row in block]
    by_column = [[row[at] for row in grid if at in row] for at in range(len(columns))]
    if all(map(_is_prose, by_column)):
        is_right_to_left = _direction(by_column[0][0].text) == "R"
        yield from (line for column in by_column[:: -1 if is_right_to_left else 1] for line in column)
        return
    end = max(at for at, row in enumerate(grid) if max(row) > min(grid[0])) + 1
    used = sorted({at for row in grid[:end] for at in row})
    table: list[list[str]] = []
    for row in grid[:end]:
        cells = [row[at].text if at in row else "" for at in used]
        if table and len(row) < len(used) and all(line.text[0].islower() for line in row.values()):  # Wrapped.
            cells = [f"{above} {cell}".strip() for above, cell in zip(table.pop(), cells, strict=True)]
        table.append(cells)
    yield Line(markdown_table(table, 0 if table[0][0].endswith(":") else None), block[0][0][0].baseline)
    yield from (line for row in grid[end:] for line in row.values())


def _is_prose(column: list[Line]) -> bool:
    """Whether its lines are long, and many go on with the sentence of the line above."""
    goes_on = [line.text[0].isalpha() and not line.text[0].isupper() for line in column[1:]]
    return bool(goes_on) and mean(goes_on) >= 0.4 and mean(len(line.text.split()) for line in column) >= 3


def _line(words: list[Word]) -> Line:
    main = max(words, key=lambda word: (not word.is_filled_in, len(word.text)))
    letters: list[Letter] = []
    for before, word in zip([None, *words], words, strict=False):
        if before and (word.follows_space or word.left - before.right > SPACE_EM * word.size):
            letters.append(Letter(" ", is_struck=before.letters[-1].is_struck and word.letters[0].is_struck))
            before = None
        script = _script(word, before, main)
        for letter in word.letters:
            digits = RAISED if letter.is_raised else script
            letters.append(replace(letter, text=letter.text.translate(digits)) if digits else letter)
    text = ""
    for is_struck, run in groupby(_in_reading_order(letters), key=lambda letter: letter.is_struck):
        part = "".join(letter.text for letter in run)
        plain = part.replace(part.strip(), cell_text(part))
        text += struck_out(plain, text) if is_struck else plain
    return Line(text, main.baseline, max(round(main.size), 1))


def _script(word: Word, touching: Word | None, main: Word) -> dict[int, int]:
    """How to write a word's digits, so that small ones do not run into the number before them."""
    beside = touching or main
    rise = (beside.baseline - word.baseline) / max(beside.size, 1)
    if word.size > 0.9 * beside.size and not (touching and word.size < 1.1 * beside.size and word is not main):
        return {}
    if touching and touching.text[-1].isdigit() and (rise < -0.1 or word.size < 0.9 * beside.size):
        return LOWERED if rise < -0.1 else RAISED
    return RAISED if rise > 0.15 and main.baseline > word.baseline else {}


def _direction(text: str) -> str:
    """Of the first letter or digit, or else of the first mark."""
    first = next(filter(str.isalnum, text), text[0])
    return _DIRECTIONS.get(unicodedata.bidirectional(first), " ")


def _in_reading_order(letters: list[Letter]) -> list[Letter]:
    """Hebrew and Arabic stand reversed on the page, but the numbers and Latin words among them do not."""
    if not any("\u0590" <= letter.text < "\u0900" for letter in letters):
        return letters
    classes = "".join(_direction(letter.text) for letter in letters)
    if any("\u0600" <= letter.text < "\u0700" for letter in letters):
        classes = classes.replace("-", " ")  # In Arabic, a range such as 9-17 runs from right to left.
    spans = (
        [(0, len(letters))]
        if classes.count("R") >= classes.count("L")
        else map(re.Match.span, _RIGHT_TO_LEFT.finditer(classes))
    )
    letters = list(letters)
    for start, end in spans:
        for run in _LEFT_TO_RIGHT.finditer(classes, start, end):
            letters[run.start() : run.end()] = reversed(letters[run.start() : run.end()])
        letters[start:end] = reversed(letters[start:end])
    # Some programs record a bracket by its meaning, and others by its shape.
    for bracket in _MIRRORED.finditer("".join(letter.text[0] for letter in letters)):
        letters[bracket.start()] = replace(letters[bracket.start()], text=bracket[0].translate(_MIRROR))
    return letters
