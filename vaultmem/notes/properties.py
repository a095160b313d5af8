"""Frontmatter, read as Obsidian reads it: `no`, `12:30`, `010` and dates stay the text that was typed."""

import re
from typing import Any, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from vaultmem.base import limits
from vaultmem.base.errors import UnreadableNote
from vaultmem.base.names import nfc

Properties = dict[str, Any]

# Obsidian's delimiter. The handler's default also takes `----`, and swallows the blank lines below it.
_HANDLER = YAMLHandler(fm_boundary=re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.MULTILINE))
_DEPTH = f"{limits.YAML_DEPTH} levels of nesting"
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"(?:0|-?[1-9][0-9]{0,14})|-?(?:0|[1-9][0-9]{0,7})\.[0-9]{0,3}[1-9]")


class Frontmatter(NamedTuple):
    """The block at the top of a text. Joined in order, its parts are that text's beginning."""

    opening: str
    yaml: str
    closing: str

    @property
    def end(self) -> int:
        return sum(map(len, self))


class BrokenFrontmatter(Exception):
    """The note has no usable properties. Its text is still a note."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    def construct_scalar(self, node: yaml.ScalarNode) -> Any:
        text = nfc(node.value)
        if node.style:
            return text
        if _NUMBER.fullmatch(text):
            return float(text) if "." in text else int(text)
        return _WORDS.get(text.lower(), text)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        if len(node.value) == 1 and isinstance(inner := node.value[0][0], yaml.MappingNode) and inner.flow_style:
            # A template's {{date}} is a placeholder, not a mapping with a mapping for its key.
            return "{{" + ", ".join(str(key.value) for key, _ in inner.value if isinstance(key.value, str)) + "}}"
        if any(not isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise BrokenFrontmatter("a property's name is not text", node.start_mark.line + 2)
        return {nfc(key.value): self.construct_object(value, deep=True) for key, value in node.value}


def find_frontmatter(text: str) -> Frontmatter | None:
    """None if the text opens with no block between two `---` lines."""
    if not _HANDLER.detect(text):
        return None
    try:
        block, body = _HANDLER.split(text)
    except ValueError:  # It is never closed.
        return None
    start = text.index("\n") + 1
    return Frontmatter(text[:start], block, text[start + len(block) : len(text) - len(body)])


def load_properties(frontmatter: str) -> Properties | None:
    """None for a block that is no mapping: text between two rules. Raises BrokenFrontmatter or UnreadableNote."""
    try:
        _check_limits(frontmatter)
        loaded = _HANDLER.load(frontmatter, Loader=_Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        if "nesting depth" in problem:  # libyaml looks ahead, and may meet its own limit before ours is seen.
            raise _over_limit(_DEPTH) from None
        raise BrokenFrontmatter(problem, mark.line + 2 if mark else 1) from None
    if loaded is None:
        return {}
    return loaded if isinstance(loaded, dict) else None


def _over_limit(limit: str) -> UnreadableNote:
    return UnreadableNote(f"its frontmatter has more than {limit}.", "Simplify it.")


def _check_limits(frontmatter: str) -> None:
    """Walk the flat events first: deep nesting overflows the C stack, and aliases can multiply without end."""
    if len(frontmatter) > limits.FRONTMATTER_CHARS:
        raise _over_limit(f"{limits.FRONTMATTER_CHARS:,} characters")
    if "*" not in frontmatter and sum(map(frontmatter.count, "[{-:?")) < limits.YAML_DEPTH:
        return
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    values = aliases = 0
    for event in yaml.parse(frontmatter, Loader=_Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
            values += sizes.get(event.anchor, 0)
        values += 1
        if len(opened) > limits.YAML_DEPTH:
            raise _over_limit(_DEPTH)
        if aliases > limits.YAML_ALIASES or values > limits.YAML_VALUES:
            raise _over_limit(f"{limits.YAML_ALIASES} YAML aliases or {limits.YAML_VALUES:,} values")


def as_texts(value: Any) -> list[str]:
    """A property's value as a flat list of texts."""
    if isinstance(value, list):
        return [text for item in value for text in as_texts(item)]
    if value is None or isinstance(value, dict):
        return []
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return [text] if text else []
