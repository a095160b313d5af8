"""Fuzz one of our parsers: `pip install atheris`, then `python scripts/fuzz.py TARGET -max_total_time=60`.

Further arguments go to libFuzzer. A target takes bytes and asserts what its callers rely on.
Keep each find as a case in tests/test_fuzz_finds.py.
"""

import io
import json
import sys
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["vaultmem"]) if __name__ == "__main__" else nullcontext():
    from vaultmem.base.clock import Clock
    from vaultmem.base.errors import InvalidInput, Refused, UnreadableNote
    from vaultmem.base.layout import Layout
    from vaultmem.base.names import nfc
    from vaultmem.base.settings.schema import Folders
    from vaultmem.clients.claude_code.history import Transcript
    from vaultmem.clients.memsearch import memsearch_drafts
    from vaultmem.entries.entry import Entry
    from vaultmem.entries.file import EntryFile
    from vaultmem.entries.handoff import HandoffNote
    from vaultmem.entries.merge import merge_entries
    from vaultmem.index.passage import note_spans
    from vaultmem.memory.lesson_notes import split_lesson
    from vaultmem.notes.ignore import globs
    from vaultmem.notes.note import Note
    from vaultmem.notes.text import Source, as_text
    from vaultmem.search.query import parse_query
    from vaultmem.writing.frontmatter import with_property
    from vaultmem.writing.secrets import find_secrets, masked, unmasked_secrets

LAYOUT = Layout(Folders(), initialised=True)
ENTRY_FILES = ("operators/o/hot.md", "operators/o/log/2026-01.md", "people/p/facts.md")
CUT = "§".encode()
"""Divides an input into a target's arguments."""
ENTRY = '- a <!-- {"time":"2026-01-02T10:00:00+00:00","key":"k","replaces":["b"]} --> ^a\n  > text\n'
NOTE = (
    "---\na: 1\nb: [x, 'y'] # c\nc:\n  - &d |\n    e\n---\n# H\n[[N#H|s]] [t](a%20b.md) #tag `c` $m$ ^id\n\nS\n===\n"
    "```\nx\n```\n- i ^b\n[r]: <x.md>\n"
)
RECORD = (
    '{"type":"%s","uuid":"u","cwd":"/w","message":{"content":[{"type":"text","text":"a <private>b</private>"}%s]}}\n'
)
WORDS = (
    *("\n", "\r\n", "\r", "\n\n", "---\n", "## ", "# ", "- ", "  > ", "\t", ": ", "? ", "[[", "]]", "](", "```", "%%"),
    *("<!-- ", " -->", " ^a", "&#", "\\", "**", "§", "é", "e\u0301", "\ufeff", "\u2028", "\x85", "\xa0", "中", "😀"),
    *("## Why\n", "**Why:**", "## Answer\n", "password", "token=", "Bearer ", "://", "<private>", "null", "{}", "[]"),
)
TARGETS = {}


def target(seed):
    return lambda check: TARGETS.setdefault(check.__name__, (check, seed))[0]


def texts(data, count):
    return [part.decode(errors="replace") for part in [*data.split(CUT, count - 1), *[b""] * count][:count]]


def squeezed(text):
    return "".join(text.split())


@target("one\r\ntwo é\r\n")
def source(data):
    read = Source.of(data)
    assert read.encode() == data
    start, end = len(read.text) // 3, len(read.text) // 2
    edited = read.spliced((start, end, "<new>"))
    assert edited.text == read.text[:start] + "<new>" + read.text[end:] or edited.newline != read.newline


@target(NOTE + "§a§value")
def properties(data):
    text, name, value = map(nfc, texts(data, 3))
    before = Note("n.md", text.encode())
    json.dumps(before.properties, ensure_ascii=False).encode()
    after = Note("n.md", with_property(before, name, value))
    assert value in [known for key, known in after.properties.items() if key.lower() == name.lower()]
    assert after.body == before.body


@target(NOTE)
def markdown(data):
    note = Note("n.md", data)
    for link in note.markdown.links:
        assert link.line == note.text.count("\n", 0, link.start) + 1
        assert not link.is_wikilink or nfc(note.text[link.start : link.end]) == link.target
    assert all(tag and tag == squeezed(tag) for tag in note.tags)
    headings = [
        heading.text for heading in note.markdown.headings if "#" not in heading.text and heading.text[:1] != "^"
    ]
    for anchor in (*headings, *(f"^{id}" for id in note.markdown.block_ids)):
        first, last = note.section(anchor)
        assert 1 <= first <= last <= len(note.lines)


@target(NOTE + "A long sentence. " * 70)
def spans(data):
    note = Note("n.md", data)
    found = note_spans(note)
    assert squeezed("".join(span.text for span in found)) == squeezed(note.text)
    for span in found:
        assert span.text in "\n".join(note.lines[span.start_line - 1 : span.end_line])
        assert span.text.count("\n") == span.end_line - span.start_line


@target(f"---\nname: x\n---\n## k\n{ENTRY}typed\n§key§new text")
def entries(data):
    text, key, new = texts(data, 3)
    for path in ENTRY_FILES:
        file = EntryFile(path, text.encode(), LAYOUT)
        before = sorted(entry.text for entry in file.entries)
        file.add(Entry("new", new, "2026-01-02T10:00:00+00:00", "o", key.strip() or "k"))
        after = EntryFile(path, file.encode(), LAYOUT).entries
        assert (new, key.strip() or "k") in [(entry.text, entry.key) for entry in after if entry.id == "new"]
        assert sorted(entry.text for entry in after) == sorted([*before, new])


@target(f"## k\n{ENTRY}§## k\n{ENTRY}  > ours\ntyped\n§## k\n{ENTRY}  > theirs\n")
def merge(data):
    sides = [text.encode() for text in texts(data, 3)]
    for path in ENTRY_FILES:
        merged = merge_entries(path, LAYOUT, *sides)
        base, ours, theirs, after = (
            {squeezed(entry.text) for entry in EntryFile(path, side, LAYOUT).entries} for side in (*sides, merged)
        )
        assert (ours | theirs) - base <= after


@target(f"## Asked\n{ENTRY}\n## Answer\nYes. %% hint %%\n§No.")
def handoff(data):
    text, answer = texts(data, 2)
    written = HandoffNote(Note("handoffs/s/q.md", text.encode()), LAYOUT)
    assert not written.answer or 1 <= written.answer_lines[0] <= written.answer_lines[1] <= len(written.note.lines)
    answered = f"## Asked\n{ENTRY}\n## Answer\n{as_text(answer)}\n"
    given = HandoffNote(Note("handoffs/s/q.md", answered.encode()), LAYOUT).answer
    assert squeezed(given) == squeezed(answer) or "%%" in answer or "<!--" in answer  # Comments are withheld.


@target("Rule.\n# x§Why\n```§**How:** so")
def lessons(data):
    parts = [text.replace("\r", "").strip() or "x" for text in texts(data, 3)]
    assert split_lesson("{}\n\n## Why\n{}\n\n## How to apply\n{}\n".format(*map(as_text, parts))) == tuple(parts)


@target(f'password: "a1b2c3d4" --token abcd1234 db://u:pw@h api_key=ghp_{"a1" * 10}\nBearer {"b2" * 8}')
def secrets(data):
    (text,) = texts(data, 1)
    bounds = [bound for secret in find_secrets(text) for bound in secret[:2]]
    assert bounds == sorted(bounds)
    assert not unmasked_secrets(masked(text)[0])  # Or lint would fail on what we wrote ourselves.


@target("/a/**/[[:alpha:]]*.md\n!b\\ \nc/§a/b/c.md")
def ignore(data):
    patterns, path = texts(data, 2)
    named = globs(patterns.split("\n"))
    if all(path.split("/")):
        assert not named(f"{path}/") or named(f"{path}/note.md")
        assert globs([*patterns.split("\n"), "*"])(path)


@target('why "drop redis" E_1042 db-01.example 中文')
def query(data):
    parsed = parse_query(data.decode(errors="surrogateescape"))
    assert all(term.encode() for term in (*parsed.terms, *parsed.identifiers, *sum(parsed.phrases, ())))
    assert parse_query(parsed.text) == parsed


@target((RECORD % ("user", "") + RECORD % ("assistant", ',{"type":"tool_use","input":{"file_path":"/w/f"}}')) * 2)
def transcript(data):
    reader = Transcript(io.BytesIO(data))
    turns = list(reader.turns())
    assert reader.end <= len(data)
    for at, turn in enumerate(turns):
        assert list(Transcript(io.BytesIO(data)).turns(turn.offset)) == turns[at:]


@target("# Day\n## Session 9:05\n### 10:00\n<!-- session:s turn:t -->\n- one <private>x</private>\n### 10:00\ntwo\n")
def memsearch(data):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "2026-01-02.md")).write_bytes(data)
        drafts = list(memsearch_drafts(file, Clock("UTC")))
    text_of = {draft.id: draft.content for draft in drafts}
    assert all(draft.content.strip() and text_of[draft.id] == draft.content for draft in drafts)


def run(name, data):
    with suppress(UnreadableNote, Refused, InvalidInput):
        TARGETS[name][0](data)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: fuzz.py {'|'.join(TARGETS)} [libFuzzer arguments]")
    # Coverage cannot see into a regular expression, so the syntax comes from a seed and a dictionary.
    work = Path(tempfile.mkdtemp(prefix="vaultmem-fuzz-"))
    (work / "corpus").mkdir()
    (work / "corpus" / "seed").write_bytes(TARGETS[sys.argv[1]][1].encode())
    (work / "words").write_text("".join('"\\x' + word.encode().hex(" ").replace(" ", "\\x") + '"\n' for word in WORDS))
    options = [f"-dict={work}/words", f"-artifact_prefix={work}/", "-timeout=5", *sys.argv[2:], f"{work}/corpus"]
    atheris.Setup([sys.argv[0], *options], lambda data: run(sys.argv[1], data))
    atheris.Fuzz()
