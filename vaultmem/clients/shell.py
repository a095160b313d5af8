"""What a shell command really runs, and which files it reads and changes. tree-sitter does the parsing."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_bash.language()))
_PARSED_CHARS = 200_000  # Of a longer command, which is mostly a file's text, only the start counts.
_DEEPEST = 5  # Scripts within scripts.
_MOST_FIRST_OPTIONS = 12
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# Programs that run the rest of their words. Each with the letters of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "exec", "nohup", "time", "bunx", "setsid"), ""),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"), ""),
    "sudo": "ugphCDRTU",
    "doas": "uC",
    "env": "uC",
    "nice": "n",
    "ionice": "cn",
    "stdbuf": "ioe",
    "npx": "p",
    "timeout": "sk",
    "watch": "n",
    "xargs": "IdnPLsEa",
    "ssh": "bcDEeFIiJLlmOoPpQRSWw",
    "eval": "",
}
_TAKES_AN_OPERAND = ("timeout", "ssh")  # A time or a host stands before the command.
_TAKES_A_SCRIPT = ("ssh", "eval", "watch")  # Its words are read by a shell again.
_READERS = ("cat", "head", "tail", "sed", "awk", "nl", "less", "more", "bat", "grep", "egrep", "rg", "jq", "yq")
_WRITERS = ("tee", "rm", "mv", "truncate")
_ONLY_TALKS = (*_READERS, "echo", "printf", "man", "which", "type", "tldr", "vaultmem")
_BEFORE_CODE = re.compile(r"-[ce]|--(?:command|execute|eval|query)")
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"python[\d.]*")
_MENTION = "…"


class Run(NamedTuple):
    """One program with its arguments."""

    words: list[str]

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0])

    @property
    def only_talks(self) -> bool:
        """It prints its arguments, looks for them, or shows a file."""
        return self.program in _ONLY_TALKS

    def forms(self) -> set[str]:
        """The texts that a pattern may match: also without the program's folder, and with its first options last."""
        arguments = list(_without_mentions(self.words[1:]))
        orders = [arguments[start:] + arguments[:start] for start in _subcommand_places(arguments)]
        return {" ".join([name, *order]) for name in (self.words[0], self.program) for order in [arguments, *orders]}


class Script:
    """One command line, with its pipelines, chains and substitutions."""

    def __init__(self, text: str, folder: str) -> None:
        self.runs: list[Run] = []
        self.read: list[str] = []
        self.changed: list[str] = []
        self._folder = folder
        self._parse(text[:_PARSED_CHARS], 0)
        self._forms = [(form, run.only_talks) for run in self.runs for form in run.forms()]

    def matches(self, pattern: str) -> bool:
        """A pattern matches a command with any further arguments too. `echo` is matched only by its own name."""
        pattern = " ".join(_unquoted(pattern)).removesuffix(" *")
        return any(
            fnmatchcase(f"{form} ", f"{pattern} *")
            for form, only_talks in self._forms
            if not (only_talks and pattern.startswith("*"))
        )

    def _parse(self, text: str, depth: int) -> None:
        nodes = [_PARSER.parse(text.encode(errors="replace")).root_node] if depth < _DEEPEST else []
        while nodes:
            node = nodes.pop()
            if node.type == "command":
                self._add(_words_of(node), depth)
            elif node.type == "file_redirect":
                self._add_redirect(node)
            nodes += reversed(node.named_children)

    def _add(self, words: list[str], depth: int) -> None:
        while words:
            run = Run(words)
            self.runs.append(run)
            self._note_files(run)
            words = _wrapped_in(run)
            if script := _script_in(run, words):
                self._parse(script, depth + 1)
                return

    def _note_files(self, run: Run) -> None:
        options = [word for word in run.words[1:] if word.startswith("-")]
        files = [self._path(word) for word in run.words[1:] if not word.startswith("-")]
        is_in_place = run.program in ("sed", "perl") and any(re.match(r"-[a-zE]*i|--in-place", x) for x in options)
        if run.program in ("cd", "pushd") and files:
            self._folder = files[0]
        elif is_in_place:
            self.changed += filter(os.path.isfile, files)  # Its script is no file.
        elif run.program in _WRITERS:
            self.changed += files
        elif run.program == "cp":
            self.changed += files[-1:]
        elif run.program in _READERS:
            self.read += filter(os.path.isfile, files)

    def _add_redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        for target in node.children_by_field_name("destination")[:1]:
            if operator in (">", ">>", ">|", "&>", "&>>"):
                self.changed.append(self._path(_word(target)))
            elif operator == "<":
                self.read.append(self._path(_word(target)))

    def _path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self._folder, os.path.expanduser(word.replace("\0", ""))))


def _words_of(command: Node) -> list[str]:
    """Without its variables. The grammar counts the words after a redirection to that."""
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    if command.parent and command.parent.type == "redirected_statement":
        redirects = command.parent.children_by_field_name("redirect")
        nodes += (node for redirect in redirects for node in redirect.children_by_field_name("destination")[1:])
    return list(map(_word, nodes))


def _word(node: Node) -> str:
    return " ".join(_unquoted((node.text or b"").decode(errors="replace")))


def _unquoted(text: str) -> list[str]:
    try:
        return shlex.split(text) if re.search(r"""["'\\]""", text) else text.split()
    except ValueError:
        return [text]


def _wrapped_in(run: Run) -> list[str]:
    """The command that a wrapper such as `sudo` runs."""
    name, rest = run.program, run.words[1:]
    if rest and f"{name} {rest[0]}" in _WRAPPERS:
        name, rest = f"{name} {rest[0]}", rest[1:]
    if _PYTHON.fullmatch(name) and rest[:1] == ["-m"]:
        return rest[1:]
    if name == "find" and "-exec" in rest:
        return rest[rest.index("-exec") + 1 :]
    if name not in _WRAPPERS or (name == "command" and rest[:1] in (["-v"], ["-V"])):
        return []
    at = 0
    while at < len(rest) and (rest[at].startswith("-") or _ASSIGNMENT.match(rest[at])):
        takes_a_value = re.fullmatch(rf"-[A-Za-z]*[{_WRAPPERS[name]}\0]|--(?:user|group|with|signal)", rest[at])
        at += 2 if takes_a_value else 1
    return rest[at + (name in _TAKES_AN_OPERAND) :]


def _script_in(run: Run, wrapped: list[str]) -> str:
    if run.program in _TAKES_A_SCRIPT:
        return " ".join(wrapped)
    pairs = zip(run.words[1:], run.words[2:], strict=False) if run.program in _SHELLS else ()
    return next((word for option, word in pairs if re.fullmatch("-[a-z]*c", option)), "")


def _without_mentions(arguments: Sequence[str]) -> Iterator[str]:
    """Several words in quotes are a message or a search, unless they are given as code, as after `psql -c`."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_code = _BEFORE_CODE.fullmatch(before) or _BEFORE_CODE.fullmatch(word.partition("=")[0])
        is_message = re.fullmatch("-[a-z]?m|--message", before) and word.startswith("-")
        yield " ".join(word.split()) if is_code else _MENTION if is_message or len(word.split()) > 1 else word


def _subcommand_places(arguments: Sequence[str]) -> list[int]:
    """Where `push` may be in `git -C shop push`: after options, of which each may have a value."""

    places = []
    for at, word in enumerate(arguments[:_MOST_FIRST_OPTIONS]):
        if not word.startswith("-"):
            places.append(at)
            if not at or not arguments[at - 1].startswith("-") or "=" in arguments[at - 1]:
                break  # It is no option's value.
    return places
