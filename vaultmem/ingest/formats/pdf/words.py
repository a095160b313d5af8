"""The words that a reader sees on one page. pdfplumber places the letters, and a picture of the page shows their ink.

Lengths are in points, from the top left. A length in em is a multiple of the letters' size.
"""

import math
import re
import unicodedata
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from pdfminer.pdftypes import resolve1
from pdfminer.utils import decode_text

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

SPACE_EM = 0.15
UNREADABLE = "\ufffd"
_LONGEST_SIDE_PIXELS = 1600
_LEAST_CONTRAST = 12  # Of 255 shades of grey.
_HIDDEN_ANNOTATION = 0b100010  # The flags Hidden and NoView.
_PASSWORD_OR_PUSH_BUTTON = 1 << 13 | 1 << 16
_FIELD_SIZE = 10
_FIELD_DEPTH = 10


@dataclass(slots=True)
class Letter:
    """One glyph, measured along its own line, which may be turned by `angle` degrees."""

    text: str
    left: float = 0
    right: float = 0
    baseline: float = 0
    size: float = 0
    angle: int = 0
    box: Box = (0, 0, 0, 0)
    can_be_drawn: bool = True
    """False if its font is not in the file, and this machine may lack it too."""
    is_raised: bool = False
    is_struck: bool = False


@dataclass
class Word:
    """Letters of one size that are drawn one after the other, with no gap."""

    letters: list[Letter]
    follows_space: bool = False
    is_filled_in: bool = False

    def __post_init__(self) -> None:
        first = self.letters[0]
        self.left, self.right = first.left, max(letter.right for letter in self.letters)
        self.baseline, self.size, self.angle = first.baseline, first.size, first.angle
        self.text = "".join(letter.text for letter in self.letters)

    def lies_in(self, box: Box) -> bool:
        left, top, right, bottom = self.letters[len(self.letters) // 2].box
        return box[0] <= (left + right) / 2 < box[2] and box[1] <= (top + bottom) / 2 < box[3]


class Ink:
    """A page as a viewer draws it. That settles what is white on white, covered, clipped or on a hidden layer."""

    def __init__(self, drawn: Any, box: Box) -> None:
        self._box, self._scale = box, _LONGEST_SIDE_PIXELS / max(drawn.get_size())
        self._picture = drawn.render(scale=self._scale, grayscale=True).to_pil().copy()

    def shows(self, word: Word) -> bool:
        if not word.lies_in(self._box):
            return False
        if not all(letter.can_be_drawn for letter in word.letters):
            return True
        return any(self._has_ink(letter, 0.05, 0.55) for letter in word.letters)

    def mark_raised(self, word: Word) -> None:
        """Mark the digits that float in a word. A font's own raised digits differ in nothing but their ink."""
        digits = [letter for letter in word.letters if letter.text.isdecimal() and not letter.angle]
        floating = [each for each in digits if not self._has_ink(each, 0.05, 0.2) and self._has_ink(each, 0.2, 0.7)]
        if floating and any(self._has_ink(letter, 0.05, 0.2) for letter in word.letters):
            for letter in floating:
                letter.is_raised = True

    def _has_ink(self, letter: Letter, low: float, high: float) -> bool:
        """Between two heights above the baseline, in em. The lines above and below do not reach in there."""
        left, top, right, bottom = letter.box
        if not letter.angle:
            size, edge = max(letter.size, 4), (right - left) / 8
            left, right = left + edge, right - edge
            top, bottom = letter.baseline - high * size, letter.baseline - low * size
        x, y = self._box[:2]
        x0, y0, x1, y1 = (round(side * self._scale) for side in (left - x, top - y, right - x, bottom - y))
        x1, y1 = min(max(x1, x0 + 2), self._picture.width), min(max(y1, y0 + 1), self._picture.height)
        x0, y0 = max(x0, 0), max(y0, 0)
        if x0 >= x1 or y0 >= y1:
            return False
        darkest, lightest = self._picture.crop((x0, y0, x1, y1)).getextrema()
        return bool(lightest - darkest >= _LEAST_CONTRAST)


def read_words(page: Any, ink: Ink, *, is_picture: bool) -> tuple[list[Word], bool]:
    """The words that can be seen, in the order in which they are drawn, and whether there are others."""
    letters = _drawn_once(_letters(page))
    annotations = [each for each in page.annots if not each["data"].get("F", 0) & _HIDDEN_ANNOTATION]
    strokes = [*page.lines, *(rect for rect in page.rects if rect["height"] < 3)]
    _mark_struck(letters, strokes + [each for each in annotations if _name(each["data"], "Subtype") == "StrikeOut"])
    seen, has_unseen, is_shown = [], False, True
    for word in _words(letters):
        if any(map(str.isalnum, word.text)):
            is_shown = ink.shows(word)
            has_unseen |= not is_shown
        if is_shown or ink.shows(word):  # A lone mark may have too little ink to tell, so it goes with the word before.
            seen.append(word)
            if not is_picture:  # The text that OCR adds lies only roughly on its ink.
                ink.mark_raised(word)
    filled_in = (word for annotation in annotations for word in _filled_in(annotation))
    return seen + [word for word in filled_in if word.lies_in(page.bbox)], has_unseen


def _letters(page: Any) -> list[Letter]:
    """A letter's matrix leaves out how far it is raised. Its box shows that, beside the others of its font."""
    descents = defaultdict(list)
    for char in page.chars:
        if _is_level(char) and char["size"]:
            descents[char["fontname"]].append((char["matrix"][5] - char["y0"]) / char["size"])
    usual = {font: max(median_high(each), 0) for font, each in descents.items()}
    return [_letter(char, page.bbox, usual.get(char["fontname"], 0)) for char in page.chars]


def _is_level(char: dict[str, Any]) -> bool:
    return bool(abs(char["matrix"][1]) < 0.05 * char["matrix"][0])


def _letter(char: dict[str, Any], page: Box, descent_em: float) -> Letter:
    text = re.sub(r"\(cid:\d+\)", UNREADABLE, char["text"].replace("(cid:127)", "•"))
    if "\ufb00" <= text[:1] <= "\ufefc":  # Ligatures, and the joined forms of Arabic letters.
        text = unicodedata.normalize("NFKC", text)
    box = char["x0"], char["top"], char["x1"], char["bottom"]
    can_be_drawn = "+" in str(char["fontname"]) or text < "\u0250"  # An embedded subset, or a Latin letter.
    if _is_level(char):
        return Letter(text, box[0], box[2], box[3] - descent_em * char["size"], char["size"], 0, box, can_be_drawn)
    a, b, _, _, x, y = char["matrix"]
    x, y, turn = page[0] + x, page[3] - y, math.atan2(b, a)
    cos, sin, width = math.cos(turn), math.sin(turn), char["adv"] * math.hypot(a, b)
    size = (char["width"] + char["height"]) / (abs(cos) + abs(sin)) - width
    left = x * cos - y * sin
    return Letter(text, left, left + width, x * sin + y * cos, size, round(math.degrees(turn)), box, can_be_drawn)


def _drawn_once(letters: list[Letter]) -> list[Letter]:
    """Bold and shadows are often made by drawing a letter again, slightly moved. The last one counts."""
    kept = []
    places: dict[tuple[str, int, int], Letter] = {}
    for letter in reversed(letters):
        column, row = int(letter.left // 3), int(letter.baseline // 3)
        near = (places.get((letter.text, column + x, row + y)) for x in (0, -1, 1) for y in (0, -1, 1))
        if not any(other and _is_copy(letter, other) for other in near):
            places[letter.text, column, row] = letter
            kept.append(letter)
    return kept[::-1]


def _is_copy(letter: Letter, other: Letter) -> bool:
    is_level = abs(letter.baseline - other.baseline) < 0.15 * letter.size
    return is_level and abs(letter.left - other.left) < (letter.right - letter.left) / 2


def _mark_struck(letters: list[Letter], strokes: list[dict[str, Any]]) -> None:
    """A stroke strikes out the letters whose middle it crosses. One that runs on past them is a rule."""
    level = sorted((each for each in letters if not each.angle and each.text.strip()), key=lambda each: each.baseline)
    baselines = [letter.baseline for letter in level]
    for stroke in strokes:
        left, right, y = stroke["x0"], stroke["x1"], (stroke["top"] + stroke["bottom"]) / 2
        crossed = [
            letter
            for letter in level[bisect(baselines, y) : bisect(baselines, y + 30)]
            if left < (letter.left + letter.right) / 2 < right
            and 0.12 * letter.size < letter.baseline - y < 0.55 * letter.size
            and stroke["bottom"] - stroke["top"] < 1.6 * letter.size
        ]
        if crossed:
            overhang = max(min(each.left for each in crossed) - left, right - max(each.right for each in crossed))
            for letter in crossed:
                letter.is_struck |= overhang < letter.size


def _words(letters: list[Letter]) -> Iterator[Word]:
    run: list[Letter] = []
    follows_space = has_space = False
    for letter in letters:
        if not letter.text.strip():
            has_space |= bool(letter.text)
            continue
        if run and (has_space or not _goes_on(run[-1], letter)):
            yield Word(run, follows_space)
            run, follows_space = [], has_space and letter.left > run[-1].left
        run.append(letter)
        has_space = False
    if run:
        yield Word(run, follows_space)


def _goes_on(before: Letter, letter: Letter) -> bool:
    is_level = letter.angle == before.angle and abs(letter.baseline - before.baseline) <= 0.1 * letter.size
    is_next = before.left - 0.1 * letter.size <= letter.left <= before.right + SPACE_EM * letter.size
    return is_level and is_next and math.isclose(letter.size, before.size, rel_tol=0.1)


def _filled_in(annotation: dict[str, Any]) -> Iterator[Word]:
    """The value of a form's field, or text that was typed onto the page. Sticky notes stay closed."""
    data = annotation["data"]
    field = dict(data)
    for _ in range(_FIELD_DEPTH):  # A field inherits what it does not set.
        if isinstance(parent := resolve1(field.pop("Parent", None)), dict):
            field = {key: resolve1(value) for key, value in parent.items()} | field
    if _name(data, "Subtype") == "FreeText":
        text = annotation["contents"] or ""
    elif _name(data, "Subtype") != "Widget" or field.get("Ff", 0) & _PASSWORD_OR_PUSH_BUTTON:
        return
    elif _name(field, "FT") == "Btn":
        text = "☐" if (_name(field, "AS") or _name(field, "V")) in ("", "Off") else "☒"
    else:
        labels = {option[0]: option[-1] for option in field.get("Opt") or () if isinstance(option, list)}
        values = field["V"] if isinstance(field.get("V"), list) else [field.get("V")]
        text = ", ".join(decode_text(labels.get(value, value)) for value in values if isinstance(value, bytes))
    left, top, right, bottom = box = annotation["x0"], annotation["top"], annotation["x1"], annotation["bottom"]
    baseline = min((top + bottom) / 2, top + _FIELD_SIZE) + _FIELD_SIZE / 3
    if text.strip():
        yield Word([Letter(" ".join(text.split()), left, right, baseline, _FIELD_SIZE, 0, box)], True, True)


def _name(dictionary: dict[str, Any], key: str) -> str:
    return str(getattr(dictionary.get(key), "name", ""))
