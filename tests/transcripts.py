"""Records as Claude Code writes them, and a scripted chat command."""

import json
import shlex
import sys
import uuid


def record(kind, content, time="2026-03-17T09:30:00.000Z", cwd="/src/shop", session="s1", **more):
    fields = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": session, "timestamp": time, "cwd": cwd}
    return json.dumps({**fields, "message": {"role": kind, "content": content}, **more}, ensure_ascii=False) + "\n"


def says(text, **more):
    return record("assistant", [{"type": "text", "text": text}], **more)


def queued(prompt, mode="prompt"):
    """What is sent while the agent works."""
    attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
    return json.dumps({"type": "attachment", "uuid": str(uuid.uuid4()), "attachment": attachment}) + "\n"


def calls(tool, result, **arguments):
    call = record("assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": arguments}])
    return call + record("user", [{"type": "tool_result", "tool_use_id": "t", "content": result}])


def turn(asked, concluded, **more):
    return record("user", asked, **more) + says(concluded, **more)


def append(file, *texts):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as opened:
        opened.writelines(texts)
    return file


def python_command(code):
    return shlex.join([sys.executable, "-c", code])


def stored_turns(vault):
    from vaultmem.entries.file import EntryFile

    files = sorted(vault.path.glob("operators/*/sessions/*.md"))
    layout = vault._workspace().layout
    return [e for f in files for e in EntryFile(f.relative_to(vault.path).as_posix(), f.read_bytes(), layout).entries]


def traits(entry):
    """The optional fields of a turn's entry."""
    names = ("branch", "changed", "commands", "interrupted", "refused", "scripted", "rewound")
    return {name: entry.fields[name] for name in names if name in entry.fields}
