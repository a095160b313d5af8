"""Run one command, and print its result. Exit 0: done. Exit 1: failed or refused. Exit 2: wrong usage."""

import gc
import io
import json
import os
import sys
from collections.abc import Sequence

_NOT_INSTALLED = "this needs the package {}, which is not installed. A light install only talks to a server."
_INSTALL = "Give --server URL, or install everything with `scripts/run --full --version` in vaultmem's checkout."


def main() -> None:
    # Imports make many objects and few cycles. Searching them less often, and not at exit, saves `context` a tenth.
    gc.set_threshold(50_000)
    if sys.argv[1:3] in (["hook", "before-tool"], ["hook", "after-tool"]) and _has_nothing_to_say(sys.argv[2]):
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        code = 0
    gc.freeze()
    sys.exit(code)


def _has_nothing_to_say(event: str) -> bool:
    """A client waits for these two hooks at each tool call, so they get a first look before anything else loads."""
    from vaultmem.agents.tool_filter import passes

    if not sys.stdin or sys.stdin.isatty():
        return False
    given = sys.stdin.buffer.read()
    sys.stdin = io.TextIOWrapper(io.BytesIO(given))
    return passes(event, given)


def run(argv: Sequence[str]) -> int:
    from vaultmem.base.errors import CodeChanged, Refused, StorageFailed, VaultError, error_fields
    from vaultmem.cli.parser import parse
    from vaultmem.cli.terminal import printable

    command, call = parse(argv)
    environment = dict(os.environ)
    try:
        call.choose_place(command)
        call.choose_project(command)
        call.read_stdin(command)
        result = command.run(call)
        for warning in getattr(result, "warnings", ()):
            print(f"warning: {printable(warning)}", file=sys.stderr)
        text = json.dumps(result, default=vars, ensure_ascii=False) if call.json else command.show(result, call)
    except BrokenPipeError:
        raise
    except CodeChanged:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
    except (VaultError, OSError, ModuleNotFoundError) as cause:
        error = cause if isinstance(cause, VaultError) else StorageFailed(str(cause))
        if isinstance(cause, ModuleNotFoundError):
            error = Refused(_NOT_INSTALLED.format(cause.name), _INSTALL)
        if call.json:
            print(json.dumps({"error": error_fields(error)}, ensure_ascii=False))
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1
    finally:
        call.close()
    if text and result is not None:
        print(text.removesuffix("\n"))
    return int(command.failed(result))
