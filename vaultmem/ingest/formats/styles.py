"""A page's own style sheets, as far as they hide, strike out or raise its text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import soupsieve
import tinycss2
from bs4 import Tag

from vaultmem.ingest.formats.elements import words

_TELLING = re.compile("display|visibility|text-decoration(?:-line)?|vertical-align|font-size|left|top")
_EVERY_SCREEN = re.compile(r"(?:only )?(?:all|screen)?")
_OPENED = re.compile(
    r":(?:hover|focus(?:-within)?|checked|target)\b|\[open\]|\.(?:is-)?(?:open|active|expanded)(?=[\s>+~])"
)

Rank = tuple[bool, int, int, int]
"""Whether a declaration is `!important`, and its selector's specificity."""
_INLINE: Rank = (False, 1000, 0, 0)


def inline_styles(page: Tag) -> None:
    """Write into each element's `style` what wins the cascade. What some screen, or a click, shows counts as shown."""
    tags = page.find_all(True)
    named = defaultdict(list)
    for tag in tags:
        for name in {tag.name, *words(tag, "class", "id").split()}:
            named[name].append(tag)
    winners: dict[int, tuple[Tag, dict[str, tuple[Rank, str]]]] = {}
    for selector, name, value, is_important in _declarations(page):
        rank = (is_important, *_specificity(selector))
        for tag in _matches(_OPENED.sub("", selector) if _shows(name, value) else selector, tags, named):
            if id(tag) not in winners:
                own = _values(tinycss2.parse_blocks_contents(words(tag, "style")))
                winners[id(tag)] = tag, {each: (_INLINE, given) for each, given, _ in own}
            _, style = winners[id(tag)]
            if name not in style or rank >= style[name][0]:
                style[name] = rank, value
    for tag, style in winners.values():
        tag["style"] = ";".join(f"{name}:{value}" for name, (_, value) in style.items())


def _shows(name: str, value: str) -> bool:
    return name in ("display", "visibility") and value not in ("none", "hidden")


def _specificity(selector: str) -> tuple[int, int, int]:
    """How many ids, classes and types of element it names."""
    return selector.count("#"), len(re.findall(r"[.\[:]", selector)), len(re.findall(r"(?<![^\s>+~])\w", selector))


def _matches(selector: str, tags: list[Tag], named: dict[str, list[Tag]]) -> list[Tag]:
    """As in a browser, only the elements that have the selector's last name are tried. A sheet may have thousands."""
    plain = re.sub(r"\(.*\)|\[[^]]*\]|(?<!\\):[\w-]*", "", selector.lower())
    last = re.search(r"(?:[\w-]|\\.)+\Z", plain)
    if candidates := named.get(last[0].replace("\\", ""), []) if last else tags:
        with suppress(soupsieve.SelectorSyntaxError, NotImplementedError):
            return soupsieve.filter(selector, candidates)
    return []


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
                if _TELLING.fullmatch(name) and (_shows(name, value) or _EVERY_SCREEN.fullmatch(media)):
                    selectors = re.split(r",(?![^(\[]*[)\]])", tinycss2.serialize(rule.prelude))
                    yield from ((selector.strip(), name, value, is_important) for selector in selectors)


def _values(nodes: list[Any]) -> Iterator[tuple[str, str, bool]]:
    for node in nodes:
        if node.type == "declaration":
            yield node.lower_name, tinycss2.serialize(node.value).strip().lower(), node.important
