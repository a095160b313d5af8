"""A page's style sheets, as far as they hide, strike out or raise its text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import soupsieve
import tinycss2
from bs4 import Tag

from vaultmem.ingest.formats.elements import words

_TELLING = re.compile("display|visibility|text-decoration(?:-line)?|vertical-align|font-size|left|top")
_CHANGING = re.compile(r"display:none|visibility:hidden|line-through|align:su[pb]|size:0(?![.\d])|(?:left|top):-\d{4}")
_EVERY_SCREEN = re.compile(r"(?:(?:only )?(?:all|screen))?|.*\b(?:all|screen) ?,.*|.*, ?(?:all|screen)")
_OPEN_CLASS = r"\.(?:is-|uk-)?(?:open|opened|active|expanded|show)"
_OPEN_STATE = r""":(?:hover|focus(?:-within)?|checked|target)(?![\w-])|\[open\]|\[aria-expanded=["']?true["']?\]"""
_OPENED = re.compile(rf"{_OPEN_STATE}|{_OPEN_CLASS}(?=[\s>+~])")
# What hides only until a click, or until scripts run.
_CLOSED = re.compile(
    rf"""(?::not\((?:{_OPEN_STATE}|{_OPEN_CLASS})\)|\[aria-expanded=["']?false["']?\]|\.no-js)[\s>+~]"""
)
_NAME = r"(?:[\w-]|\\.)+"
_IMPORT_DEPTH = 8
_LONGEST_SELECTOR = 1000  # Characters. Nesting can double a selector at each level.

Rank = tuple[bool, int, int, int]
"""Whether a declaration is `!important`, and its selector's specificity."""
_INLINE: Rank = (False, 1000, 0, 0)


@dataclass
class Rule:
    """One declaration for one selector. All pages of a site share it, so each thing is worked out once."""

    selector: str
    name: str
    value: str
    is_important: bool

    @cached_property
    def shows(self) -> bool:
        return self.name in ("display", "visibility") and self.value not in ("none", "hidden")

    @cached_property
    def changes_text(self) -> bool:
        return bool(_CHANGING.search(f"{self.name}:{self.value}"))

    @cached_property
    def rank(self) -> Rank:
        """Its specificity is how many ids, classes and types of element it names."""
        counts = (len(re.findall(kind, self.selector)) for kind in ("#", r"[.\[:]", r"(?<![^\s>+~])\w"))
        ids, classes, types = counts
        return self.is_important, ids, classes, types

    @cached_property
    def names(self) -> tuple[frozenset[str], str]:
        """The names that a page must have for it to match, and the one that the element must have, or else `*`."""
        plain, count = re.sub(r"(?<!\\)\[[^]]*\]", "", self._tried.lower()), 1
        while count:
            plain, count = re.subn(r"(?<!\\)\([^()]*\)", "", plain)
        plain = re.sub(r"(?<!\\):[\w-]*", "", plain)
        names = [name.replace("\\", "") for name in re.findall(_NAME, plain)]
        return frozenset(names), names[-1] if re.search(r"(?:[\w-]|\\.)\Z", plain) else "*"

    @cached_property
    def _tried(self) -> str:
        return _OPENED.sub(":is(*)", self.selector) if self.shows else self.selector

    @cached_property
    def _compiled(self) -> soupsieve.SoupSieve | None:
        try:
            return soupsieve.compile(self._tried)
        except (soupsieve.SelectorSyntaxError, NotImplementedError):
            return None

    def matches(self, named: dict[str, list[Tag]]) -> list[Tag]:
        """As in a browser, only the elements that have the selector's last name are tried."""
        candidates = named.get(self.names[1])
        return self._compiled.filter(candidates) if candidates and self._compiled else []


class Sheet(NamedTuple):
    imports: list[tuple[str, str]]
    """The address of each, and the media that it is for."""
    rules: list[Rule]
    address: str = ""


FindSheet = Callable[[str, str], Sheet | None]
"""Gives the sheet that a link leads to from a base, if it can be read."""


def parse_sheet(text: str) -> Sheet:
    nodes = tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True)
    imports = (_import_of(node) for node in nodes if node.type == "at-rule" and node.lower_at_keyword == "import")
    return Sheet(list(filter(None, imports)), list(_rules_in(nodes, [], is_everywhere=True)))


def inline_styles(page: Tag, base: str, find: FindSheet | None) -> None:
    """Write into each element's `style` what wins the cascade. What some screen, or a click, shows counts as shown."""
    named = _by_name(page.find_all(True))
    names = set(named)
    rules = [rule for rule in _page_rules(page, base, find) if rule.names[0] <= names]
    # Most rules only lay text out. They matter for the few elements that another rule, or their own style, changes.
    changed = [tag for rule in rules if rule.changes_text for tag in rule.matches(named)]
    changed += (tag for tag in named["*"] if _CHANGING.search(words(tag, "style").replace(" ", "")))
    tags = {id(tag): tag for tag in changed}
    styles = {key: _own_style(tag) for key, tag in tags.items()}
    named = _by_name(list(tags.values()))
    for rule in rules:
        for tag in rule.matches(named):
            style = styles[id(tag)]
            if rule.name not in style or rule.rank >= style[rule.name][0]:
                style[rule.name] = rule.rank, rule.value
    for key, tag in tags.items():
        tag["style"] = ";".join(f"{name}:{value}" for name, (_, value) in styles[key].items())


def _by_name(tags: list[Tag]) -> dict[str, list[Tag]]:
    named = defaultdict(list)
    for tag in tags:
        for name in {"*", tag.name, *words(tag, "class", "id").split()}:
            named[name].append(tag)
    return named


def _own_style(tag: Tag) -> dict[str, tuple[Rank, str]]:
    nodes = tinycss2.parse_blocks_contents(words(tag, "style"))
    return {node.lower_name: (_INLINE, _text_of(node.value)) for node in nodes if node.type == "declaration"}


def _page_rules(page: Tag, base: str, find: FindSheet | None) -> Iterator[Rule]:
    """Those of its `<style>` elements, its linked sheets and their imports, in the order of the cascade."""

    def rules_of(sheet: Sheet | None, is_everywhere: bool, depth: int, seen: set[str]) -> Iterator[Rule]:
        if not sheet or sheet.address in seen:
            return
        seen.add(sheet.address)
        for link, media in sheet.imports:
            if find and media != "print" and depth < _IMPORT_DEPTH:
                imported = find(sheet.address or base, link)
                yield from rules_of(imported, is_everywhere and _is_everywhere(media), depth + 1, seen)
        yield from (rule for rule in sheet.rules if is_everywhere or rule.shows)

    for tag in page.find_all(["style", "link"]):
        # A sheet that must not delay the page is linked for print, or preloaded, until its `onload` says otherwise.
        media = "" if "media" in words(tag, "onload") else words(tag, "media").strip()
        if media == "print" or tag.find_parent(["noscript", "template"]):
            continue
        if tag.name == "style":
            yield from rules_of(parse_sheet(tag.string or ""), _is_everywhere(media), 0, set())
        elif find and _links_a_sheet(tag):
            yield from rules_of(find(base, str(tag["href"])), _is_everywhere(media), 0, set())


def _links_a_sheet(link: Tag) -> bool:
    is_off = "alternate" in words(link, "rel") or link.has_attr("disabled")
    return "stylesheet" in words(link, "rel", "onload") and bool(words(link, "href").strip()) and not is_off


def _is_everywhere(media: str) -> bool:
    return bool(_EVERY_SCREEN.fullmatch(media))


def _import_of(node: Any) -> tuple[str, str] | None:
    """From `"a.css"`, `url(a.css)` or `url("a.css")`, which a layer and media may follow."""
    parts = [part for part in node.prelude if part.type != "whitespace"]
    for part in getattr(parts[0], "arguments", parts[:1]) if parts else ():
        if part.type in ("string", "url"):
            return part.value, re.sub(r"\Alayer(?:\(.*?\))? ?", "", " ".join(_text_of([each]) for each in parts[1:]))
    return None


def _rules_in(nodes: list[Any], selectors: list[str], *, is_everywhere: bool) -> Iterator[Rule]:
    """`selectors` are those of the rule that the nodes lie in. What holds only on some screens may only show."""
    for node in nodes:
        if node.type == "declaration" and _TELLING.fullmatch(node.lower_name):
            for selector in selectors:
                rule = Rule(selector, node.lower_name, _text_of(node.value), node.important)
                if rule.shows or (is_everywhere and not _CLOSED.search(selector)):
                    yield rule
        elif node.type == "qualified-rule":
            inner = tinycss2.parse_blocks_contents(node.content)
            yield from _rules_in(inner, _selectors(node.prelude, selectors), is_everywhere=is_everywhere)
        elif node.type == "at-rule" and node.lower_at_keyword in ("media", "layer", "supports", "container"):
            condition = "" if node.lower_at_keyword == "layer" else _text_of(node.prelude)
            if node.content and condition != "print":
                inner = tinycss2.parse_blocks_contents(node.content)
                yield from _rules_in(inner, selectors, is_everywhere=is_everywhere and _is_everywhere(condition))


def _selectors(prelude: list[Any], outer: list[str]) -> list[str]:
    """Each of a rule's selectors. In a nested rule, `&` stands for the outer ones."""
    parts = groupby(prelude, lambda node: node == ",")
    own = [tinycss2.serialize(part).strip() for is_comma, part in parts if not is_comma]
    if not outer:
        return own
    parent = f":is({','.join(outer)})" if outer[1:] else outer[0]
    whole = ((each if "&" in each else f"& {each}").replace("&", parent) for each in own)
    return [each for each in whole if len(each) < _LONGEST_SELECTOR]


def _text_of(nodes: list[Any]) -> str:
    return str(tinycss2.serialize(nodes)).strip().lower()
