"""A client's hooks, run in this process as its commands would run them."""

import json

from vaultmem.agents.hook import Hook
from vaultmem.clients.registry import CLIENTS

KEYWORDS_ONLY = {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n'}
RULE = "Never force-push to a shared branch."


def lesson(rule=RULE, why="It lost two commits.", **properties):
    lines = "".join(f"{name}: {json.dumps(value)}\n" for name, value in properties.items())
    return f"---\ntype: lesson\n{lines}---\n{rule}\n\n## Why\n{why}\n\n## How to apply\nRebase.\n"


class Agent:
    """Each method gives the text for the model."""

    def __init__(self, backend, folder, session="s1", client="claude-code"):
        self.backend, self.folder, self.session, self.client = backend, folder, session, client
        self.transcript = folder.parent / f"{session}.jsonl"

    def other(self, session="s2", client="claude-code"):
        return Agent(self.backend, self.folder, session, client)

    def printed(self, event, **fields):
        given = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        hook = Hook(CLIENTS[self.client], event, self.backend, None, sync=False)
        return hook.run(json.dumps(given | fields).encode)

    def fire(self, event, **fields):
        printed = self.printed(event, **fields)
        if not printed.startswith("{"):
            return printed
        output = json.loads(printed)["hookSpecificOutput"]
        assert output.get("permissionDecision") == ("deny" if event == "before-tool" else None)
        return output.get("permissionDecisionReason") or output["additionalContext"]

    def runs(self, command, **fields):
        return self.fire("before-tool", tool_name="Bash", tool_input={"command": command}, **fields)

    def has_run(self, command, error=""):
        event = "PostToolUseFailure" if error else "PostToolUse"
        return self.fire(
            "after-tool", hook_event_name=event, tool_name="Bash", tool_input={"command": command}, error=error
        )

    def has_read(self, file):
        return self.fire("after-tool", tool_name="Read", tool_input={"file_path": str(self.folder / file)})

    def edits(self, file):
        return self.fire("before-tool", tool_name="Edit", tool_input={"file_path": str(self.folder / file)})
