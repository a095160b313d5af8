"""`reflect`: five questions about a task's episodes."""

import json

from vaultmem.base import kinds
from vaultmem.base.errors import NotFound
from vaultmem.base.names import file_name
from vaultmem.entries.entry import Entry, inline, new_id
from vaultmem.entries.store import ServedEntries
from vaultmem.learning.material import (
    Learnt,
    any_forgotten,
    for_agent,
    in_chunks,
    link_to,
    numbered,
    text_in,
)
from vaultmem.learning.proposals import LESSONS_SHAPE, TRIGGERS, Proposal, lessons_in, project_of, propose_lessons
from vaultmem.memory.episodes import episodes_in
from vaultmem.models.chat import Chat
from vaultmem.notes.note import Note
from vaultmem.notes.text import as_text
from vaultmem.writing.change import Change
from vaultmem.writing.frontmatter import frontmatter, with_property
from vaultmem.writing.workspace import Workspace

QUESTIONS = {
    "goal": "What was the goal?",
    "success": "Did it succeed, and why?",
    "actions": "Which actions led there?",
    "lessons": "What general lessons follow?",
    "next_time": "What should be done differently next time?",
}
_ANSWERS = tuple(name for name in QUESTIONS if name != "lessons")
_INSTRUCTIONS = (
    "Reflect on these episodes of one task. If `so_far` holds answers about earlier ones, extend those. Answer: "
    + " ".join(QUESTIONS.values())
    + f'\nThe shape: {{"goal": "...", "success": "...", "actions": "...", {LESSONS_SHAPE}, "next_time": "..."}}'
    + f"\n{TRIGGERS}"
)


def reflect(workspace: Workspace, chat: Chat | None, task: str) -> Learnt:
    """Write a reflection on a task and propose its lessons, or with no chat model, return a prompt for that.

    Raises NotFound if the task has no episodes, and ModelUnavailable if the model fails.
    """
    stores = ServedEntries.of_all_operators(workspace)
    episodes: list[Entry] = [*episodes_in(workspace, stores, task)] if task.strip() else []
    if not episodes:
        raise NotFound(f"the task {task!r} has no episodes.", "`vaultmem episode list` shows those there are.")
    path = f"{workspace.layout.folders.wiki}/reflections/{file_name(task.strip())} reflection.md"
    if not chat:
        return Learnt(_prompt(task, path, episodes), ())
    seen = new_id(*(entry.id + entry.text for entry in episodes))
    if workspace.tree.notes([path]) and Note(path, workspace.tree.read(path)).value("episodes") == seen:
        return Learnt(None, (), warnings=(f"nothing was written: {path} covers every episode of this task.",))
    answers: dict[str, str] = {}
    lessons: list[Proposal] = []
    for chunk in in_chunks(episodes, chat.input_chars):
        reply = chat.reply_object(_INSTRUCTIONS, {"task": task, "so_far": answers, "episodes": numbered(chunk)})
        answers = {name: text_in(reply, name) for name in _ANSWERS}
        lessons += lessons_in(reply, chunk)
    with workspace.change() as change:
        if any_forgotten(workspace, episodes):
            warning = "an episode was forgotten meanwhile, so nothing was written. Run it again."
            return Learnt(None, (), remaining=len(episodes), warnings=(warning,))
        proposed = list(propose_lessons(workspace, change, lessons))
        links = "\n".join(f"- [[{lesson[:-3]}]]" for lesson in proposed)
        answers["lessons"] = links or "None that the vault does not have."
        _write(workspace, change, path, task, answers, episodes, seen)
    return Learnt(None, tuple(change.receipt(written) for written in (path, *proposed)))


def _prompt(task: str, path: str, episodes: list[Entry]) -> str:
    questions = "\n".join(f"{n}. {question}" for n, question in enumerate(QUESTIONS.values(), 1))
    return (
        f"Reflect on the task {json.dumps(task, ensure_ascii=False)}.\n{questions}\n"
        f"Save your answers with `note write` as {path}. Save each general lesson with `lesson add`, "
        f"and put the links of its evidence in its why.\n\n{for_agent(episodes)}"
    )


def _write(
    workspace: Workspace,
    change: Change,
    path: str,
    task: str,
    answers: dict[str, str],
    episodes: list[Entry],
    seen: str,
) -> None:
    """Save the reflection.

    It replaces our own last reflection, and is added below one that somebody has edited or written.
    """
    sections = (f"## {question}\n{as_text(change.mask(answers[name]))}" for name, question in QUESTIONS.items())
    evidence = " ".join(dict.fromkeys(map(link_to, episodes)))
    body = "\n\n".join([f"# Reflection on {inline(change.mask(task))}", *sections, f"## Evidence\n{evidence}\n"])
    old = Note(path, data) if (data := change.read(path)) is not None else None
    if old and old.value("digest") != new_id(old.body):
        grown = old.source.spliced((len(old.text), len(old.text), f"\n\n*Derived by a model:*\n\n{body}"))
        change.put(path, with_property(Note(path, grown.encode()), "episodes", seen))
    else:
        properties = {
            "type": kinds.REFLECTION.name,
            "date": f"{workspace.clock.now():%Y-%m-%d}",
            "episodes": seen,
            "digest": new_id(body),
            "project": project_of(episodes),
            "derived": True,
        }
        change.put(path, (frontmatter(properties) + body).encode(errors="replace"))
