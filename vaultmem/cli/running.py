"""Running a command and printing its result: in this process, or in a watcher for a caller."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence

from vaultmem.base.errors import CodeChanged, InvalidInput, StorageFailed, VaultError
from vaultmem.cli.command import Call, Command
from vaultmem.cli.parser import parse, parse_quietly
from vaultmem.cli.terminal import caller_is_styled, printable
from vaultmem.watcher.address import WARM_OPERATIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

_MAY_INDEX_MUCH = ("index", "search", "watch", "serve", "mcp")


def run_here(argv: Sequence[str], *, may_ask_watcher: bool) -> int:
    command, call = parse(argv)
    if command.name in _MAY_INDEX_MUCH:
        from vaultmem.base.allocator import share_one_heap

        share_one_heap()
    if not may_ask_watcher:
        call.ask_watcher = lambda operation, arguments, caller: None
    environment = dict(os.environ)
    try:
        call.choose_place(command)
        call.choose_project(command)
        call.read_stdin(command)
        result = command.run(call)
        sys.stderr.write(_warnings(result))
        text = _text(command, call, result)
    except BrokenPipeError:
        raise
    except CodeChanged:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
    except (VaultError, OSError) as error:
        code = error.code if isinstance(error, VaultError) else StorageFailed.code
        if call.json:
            print(json.dumps({"error": {"code": code, "message": str(error)}}, ensure_ascii=False))
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1
    finally:
        if "vault" in vars(call):
            call.vault.close()
    sys.stdout.write(text)
    return int(command.failed(result))


def run_for_caller(root: Path, answer: Callable[..., Any], typed: dict[str, Any], operator: str | None) -> object:
    """What a command line prints. `answer` does its operation. After any error, the caller runs it again itself."""
    command, call = parse_quietly(typed["argv"])
    if command.name not in WARM_OPERATIONS:
        raise InvalidInput(f"{command.name} is no warm command")
    call.root, call.working_folder, call.ask_watcher = root, typed["folder"], answer
    call.operator = call.operator or operator
    call.choose_project(command)
    caller_is_styled.set(typed["styled"])  # Each call has a thread, and so a context, of its own.
    result = command.run(call)
    return {"text": _text(command, call, result), "warnings": _warnings(result)}


def _warnings(result: object) -> str:
    return "".join(f"warning: {printable(warning)}\n" for warning in getattr(result, "warnings", ()))


def _text(command: Command, call: Call, result: object) -> str:
    text = json.dumps(result, default=vars, ensure_ascii=False) if call.json else command.show(result, call)
    return text.removesuffix("\n") + "\n" if text and result is not None else ""
