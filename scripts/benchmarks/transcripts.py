"""Turns as Claude Code writes them to a transcript."""

import json
import uuid
from datetime import UTC, datetime, timedelta

FIRST_DAY = datetime(2026, 3, 1, 9, tzinfo=UTC)
TURNS_A_DAY = 100


def turn(number: int, asked: str, output_chars: int = 100) -> str:
    """A prompt, a tool's call and output, and the reply. The number gives its time."""
    day, minute = divmod(number, TURNS_A_DAY)
    time = (FIRST_DAY + timedelta(days=day, minutes=minute)).isoformat()
    messages = [
        ("user", asked),
        ("assistant", [{"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": "/src/shop/jobs.py"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": "t", "content": "job done\n" * (output_chars // 9)}]),
        ("assistant", [{"type": "text", "text": f"Job {number} waited for a lock. It now takes its locks in order."}]),
    ]
    shared = {"sessionId": "bench", "timestamp": time, "cwd": "/src/shop"}
    return "".join(
        json.dumps({"type": role, "uuid": str(uuid.uuid4()), **shared, "message": {"role": role, "content": content}})
        + "\n"
        for role, content in messages
    )
