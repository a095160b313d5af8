"""A page's own style sheets, as far as they hide, strike out or raise its text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tinycss2
from bs4 import Tag
from soupsieve import SelectorSyntaxError

from vaultmem.ingest.formats.elements import words

_TELLING = re.compile("display|visibility|text-decoration(?:-line)?|vertical-align|font-size|left|top")
_HIDING = ("none", "hidden")
_EVERY_SCREEN = re.compile(r"(?:only )?(?:all|screen)?")
_OPENED = re.compile(
    r":(?:hover|focus(?:-within)?|checked|target)\b|\[open\]|\.(?:is-)?(?:open|active|expanded)(?=[\s>+~])"
)
_NAMES = re.compile(r"[.#]([\w-]+)")

Rank = tuple[bool, int, int, int]
"""Whether a declaration is `!important`, and its selector's specificity."""
_INLINE: Rank = (False, 1000, 0, 0)


def inline_styles(page: Tag) -> None:
    """Write into each element's `style` what wins the cascade. What some screen, or a click, shows counts as shown."""
    names = {name for tag in page.find_all(True) for name in words(tag, "class", "id").split()}
    winners: dict[int, tuple[Tag, dict[str, tuple[Rank, str]]]] = {}
    for selector, name, value, is_important in _declarations(page):
        plain = re.sub(r"\([^)]*\)|\[[^]]*\]", "", selector)
        kinds = (selector.count("#"), len(re.findall(r"[.\[:]", selector)), len(re.findall(r"(?<![\w.#:-])\w", plain)))
        if name in ("display", "visibility") and value not in _HIDING:
            selector, plain = _OPENED.sub("", selector), _OPENED.sub("", plain)
        if "\\" not in plain and not names.issuperset(_NAMES.findall(plain.lower())):  # Spares a search of the page.
            continue
        with suppress(SelectorSyntaxError, NotImplementedError):
            for tag in page.select(selector):
                if id(tag) not in winners:
                    own = tinycss2.parse_blocks_contents(words(tag, "style"))
                    winners[id(tag)] = tag, {n: (_INLINE, v) for n, v, _ in _values(own)}
                style, rank = winners[id(tag)][1], (is_important, *kinds)
                if name not in style or rank >= style[name][0]:
                    style[name] = rank, value
    for tag, style in winners.values():
        tag["style"] = ";".join(f"{name}:{value}" for name, (_, value) in style.items())


def _declarations(page: Tag) -> Iterator[tuple[str, str, str, bool]]:
    """Each selector with a property, its value, and whether that is `!important`."""
    for sheet in page.find_all("style"):
        if not sheet.find_parent(["noscript", "template"]):
            yield from _in_rules(tinycss2.parse_stylesheet(sheet.string or ""), words(sheet, "media"))


def _in_rules(rules: list[Any], media: str) -> Iterator[tuple[str, str, str, bool]]:
    for rule in rules if media != "print" else ():
        if rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer", "supports") and rule.content:
            condition = "" if rule.lower_at_keyword == "layer" else tinycss2.serialize(rule.prelude).strip().lower()
            inner = media if _EVERY_SCREEN.fullmatch(condition) else condition
            yield from _in_rules(tinycss2.parse_rule_list(rule.content), inner)
        elif rule.type == "qualified-rule":
            for name, value, is_important in _values(tinycss2.parse_blocks_contents(rule.content)):
                shows = name in ("display", "visibility") and value not in _HIDING
                if _TELLING.fullmatch(name) and (shows or _EVERY_SCREEN.fullmatch(media)):
                    selectors = re.split(r",(?![^(\[]*[)\]])", tinycss2.serialize(rule.prelude))
                    yield from ((selector.strip(), name, value, is_important) for selector in selectors)


def _values(nodes: list[Any]) -> Iterator[tuple[str, str, bool]]:
    for node in nodes:
        if node.type == "declaration":
            yield node.lower_name, tinycss2.serialize(node.value).strip().lower(), node.important
