"""Run one command. Exit 0: done. Exit 1: failed or refused. Exit 2: wrong usage."""

from __future__ import annotations

import gc
import io
import json
import os
import sys
from collections.abc import Sequence

from vaultmem.base.errors import StorageFailed, VaultError
from vaultmem.cli.parser import parse
from vaultmem.cli.terminal import printable


def main() -> None:
    gc.set_threshold(50_000)  # Imports and indexing make many objects and few cycles.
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
    gc.freeze()  # Or the interpreter searches every object for cycles on its way out.
    sys.exit(code)


def run(argv: Sequence[str]) -> int:
    command, call = parse(argv)
    try:
        call.read_stdin(command)
        result = command.run(call)
        for warning in getattr(result, "warnings", ()):
            print(f"warning: {printable(warning)}", file=sys.stderr)
        text = json.dumps(result, default=vars, ensure_ascii=False) if call.json else command.show(result, call)
    except BrokenPipeError:
        raise
    except (VaultError, OSError) as error:
        code = error.code if isinstance(error, VaultError) else StorageFailed.code
        if call.json:
            print(json.dumps({"error": {"code": code, "message": str(error)}}, ensure_ascii=False))
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1
    finally:
        if "vault" in vars(call):
            call.vault.close()
    if text and result is not None:
        print(text.removesuffix("\n"))
    return int(command.failed(result))
