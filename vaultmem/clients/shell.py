"""What a shell command really runs, and which files it reads and changes. tree-sitter does the parsing."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import iglob
from itertools import islice
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_bash.language()))
_PARSED_CHARS = 200_000  # Of a longer command, which is mostly a file's text, only the start counts.
_DEEPEST = 5  # Scripts within scripts.
_MOST_FIRST_OPTIONS = 12
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_IN_A_CONTAINER = [
    f"{x} {verb}" for x in ("docker", "podman", "docker compose", "docker-compose") for verb in ("exec", "run")
]
# Programs that run the rest of their words. Each with the letters of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "exec", "nohup", "time", "bunx", "setsid"), ""),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"), ""),
    **dict.fromkeys(_IN_A_CONTAINER, "euwvp"),
    **dict.fromkeys(("pnpm", "yarn"), "CF"),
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
_TAKES_AN_OPERAND = ("timeout", "ssh", *_IN_A_CONTAINER)  # A time, a host or a container stands before the command.
_TAKES_A_SCRIPT = ("ssh", "eval", "watch")  # Its words are read by a shell again.
_TAKES_CODE_ON_STDIN = ("psql", "mysql", "mariadb", "sqlite3", "mongosh", "redis-cli")
_SEARCHERS = ("sed", "awk", "grep", "egrep", "rg", "jq", "yq")  # Their first operand is no file.
_READERS = ("cat", "head", "tail", "nl", "less", "more", "bat", *_SEARCHERS)
_WRITERS = ("tee", "rm", "mv", "truncate")
_ONLY_TALKS = (*_READERS, "echo", "printf", "man", "which", "type", "tldr", "vaultmem")
_BEFORE_CODE = re.compile(r"-[ce]|--(?:command|execute|eval|query)")
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"python[\d.]*")
_LONG_WITH_A_VALUE = "--(?:user|group|with|signal|env|env-file|workdir|volume|name|network|namespace|filter)"
_OPTION = re.compile(r"-[A-Za-z]{1,4}|--[\w-]+")
_MENTION = "…"
_MOST_FILES = 200  # That one word of a command stands for.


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
        """The texts that a pattern may match: also by the program's bare name, and with options after a subcommand."""
        arguments = list(_without_mentions(self.words[1:]))
        orders = [arguments, [word for word in arguments if not word.startswith("-")]]
        for group, rest in (([], arguments), (arguments[:1], arguments[1:])):  # A group is such as `compose`.
            orders += (group + rest[start:] + rest[:start] for start in _subcommand_places(rest))
        names = (self.words[0], self.program, self.program.rstrip("0123456789."))
        return {" ".join([name, *order]) for name in names for order in orders}

    def options(self) -> set[str]:
        return _single_options(_without_mentions(self.words[1:]))


class Script:
    """One command line, with its pipelines, chains and substitutions."""

    def __init__(self, text: str, folder: str) -> None:
        self.runs: list[Run] = []
        self.read: list[str] = []
        self.changed: list[str] = []
        self._folder = self._last_folder = folder
        self._parse(text[:_PARSED_CHARS], 0)
        self._forms = [(run, run.forms(), run.options()) for run in self.runs if "--help" not in run.words]

    def matches(self, pattern: str) -> bool:
        """A pattern matches a command with further arguments too, and with its options in any place."""
        words = " ".join(_unquoted(pattern)).removesuffix(" *").split()
        whole, wanted = " ".join(words), _single_options(words)
        return any(
            fnmatchcase(f"{form} ", f"{text} *")
            for run, forms, options in self._forms
            if not (run.only_talks and whole.startswith("*"))  # `echo` is matched only by its own name.
            for text in ([whole, without_options(whole)] if wanted and wanted <= options else [whole])
            for form in forms
        )

    def _parse(self, text: str, depth: int) -> None:
        root = _PARSER.parse(text.encode(errors="replace")).root_node
        steps: list[Node | str] = [self._folder, root] if depth < _DEEPEST else []
        while steps:
            step = steps.pop()
            if isinstance(step, str):  # A subshell has ended, and with it any `cd` in it.
                self._folder = step
                continue
            if step.type == "command":
                self._add(_words_of(step), _stdin_of(step), depth)
            elif step.type == "file_redirect":
                self._add_redirect(step)
            elif step.type in ("subshell", "command_substitution"):
                steps.append(self._folder)
            steps += reversed(step.named_children)

    def _add(self, words: list[str], stdin: str, depth: int) -> None:
        while words:
            run = Run(words)
            self.runs.append(Run([*words, "-c", stdin]) if stdin and run.program in _TAKES_CODE_ON_STDIN else run)
            self._note_files(run)
            words = _wrapped_in(run)
            if script := _script_in(run, words):
                self._parse(script, depth + 1)
                return

    def _note_files(self, run: Run) -> None:
        program, *arguments = run.words[1:] if run.words[:2] in (["git", "rm"], ["git", "mv"]) else run.words
        program = os.path.basename(program)
        options = [word for word in arguments if word.startswith("-")]
        operands = [word for word in arguments if not word.startswith("-")]
        is_in_place = program in ("sed", "perl") and any(re.match(r"-[a-zE]*i|--in-place", x) for x in options)
        if program in ("cd", "pushd"):
            there = self._last_folder if arguments == ["-"] else self._path(operands[0] if operands else "~")
            self._last_folder, self._folder = self._folder, there
        elif is_in_place:
            self.changed += filter(os.path.isfile, self._files(operands))  # Its script is no file.
        elif program == "cp" and operands:
            copies = (os.path.join(operands[-1], os.path.basename(source)) for source in operands[:-1])
            self.changed += map(self._path, copies if os.path.isdir(self._path(operands[-1])) else operands[-1:])
        elif program in _WRITERS:
            self.changed += self._files(operands, within=True)
        elif program in _READERS:
            self.read += filter(os.path.isfile, self._files(operands[program in _SEARCHERS :]))

    def _files(self, words: list[str], *, within: bool = False) -> Iterator[str]:
        """With wildcards expanded. `within` adds what lies in a folder."""
        for path in map(self._path, words):
            for found in list(islice(iglob(path), _MOST_FILES)) or [path]:
                yield found
                yield from islice(iglob(f"{found}/**/*", recursive=True), _MOST_FILES) if within else ()

    def _add_redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        for target in node.children_by_field_name("destination")[:1]:
            if operator in (">", ">>", ">|", "&>", "&>>"):
                self.changed.append(self._path(_word(target)))
            elif operator == "<":
                self.read.append(self._path(_word(target)))

    def _path(self, word: str) -> str:
        """One that starts with a variable may be anywhere."""
        folder = "/" if word.startswith("$") else self._folder
        return os.path.normpath(os.path.join(folder, os.path.expanduser(word.replace("\0", ""))))


def _words_of(command: Node) -> list[str]:
    """Without its variables. The grammar counts the words after a redirection to that."""
    nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    if command.parent and command.parent.type == "redirected_statement":
        redirects = command.parent.children_by_field_name("redirect")
        nodes += (node for redirect in redirects for node in redirect.children_by_field_name("destination")[1:])
    return list(map(_word, nodes))


def _stdin_of(command: Node) -> str:
    """The text of its here-documents, and of what is piped into it."""
    parent = command.parent
    if parent and parent.type == "pipeline":
        return " ".join(_word(node) for node in parent.named_children if node.end_byte <= command.start_byte)
    around = parent.children if parent and parent.type == "redirected_statement" else []
    return " ".join(_word(node) for node in (*command.children, *around) if node.type.startswith("here"))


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
    for length in (2, 1):
        if " ".join([name, *rest[:length]]) in _WRAPPERS:
            name, rest = " ".join([name, *rest[:length]]), rest[length:]
    if name == "kubectl" and "exec" in rest and "--" in rest:
        return rest[rest.index("--") + 1 :]
    if name in ("pnpm", "yarn") and rest[:1] == ["rm"]:
        return []
    if _PYTHON.fullmatch(name) and rest[:1] == ["-m"]:
        return rest[1:]
    if name == "find" and "-exec" in rest:
        return rest[rest.index("-exec") + 1 :]
    if name not in _WRAPPERS or (name == "command" and rest[:1] in (["-v"], ["-V"])):
        return []
    at = 0
    while at < len(rest) and (rest[at].startswith("-") or _ASSIGNMENT.match(rest[at])):
        takes_a_value = re.fullmatch(rf"-[A-Za-z]*[{_WRAPPERS[name]}\0]|{_LONG_WITH_A_VALUE}", rest[at])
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


def _single_options(words: Iterable[str]) -> set[str]:
    """`-rf` is `-r` and `-f`."""
    options = list(filter(_OPTION.fullmatch, words))
    return {each for word in options for each in ([word] if word[1] == "-" else map("-".__add__, word[1:]))}


def without_options(pattern: str) -> str:
    """The part of a pattern that a command must hold as it is written."""
    return " ".join(word for word in pattern.split() if not _OPTION.fullmatch(word))


def _subcommand_places(arguments: Sequence[str]) -> list[int]:
    """Where `push` may be in `git -C shop push`: after options, of which each may have a value."""

    places = []
    for at, word in enumerate(arguments[:_MOST_FIRST_OPTIONS]):
        if not word.startswith("-"):
            places.append(at)
            if not at or not arguments[at - 1].startswith("-") or "=" in arguments[at - 1]:
                break  # It is no option's value.
    return places
