"""The commands that find what the memory holds: `search`, `recall` and `context`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

from vaultmem.base.wording import counted, retirement
from vaultmem.cli import terminal
from vaultmem.cli.command import FILTERS, TODAY, Argument, Call, Command, filters_of, flag, text_or_stdin
from vaultmem.cli.terminal import printable, styled

if TYPE_CHECKING:
    from vaultmem import Hit, SearchResult

_SNIPPET_CHARS = 200
_BUDGET = Argument("--budget", "at most this many characters", type=int, metavar="N")


def _search(call: Call) -> SearchResult:
    return call.vault.search(
        query=text_or_stdin(" ".join(call.query)),
        limit=call.limit,
        mode=call.mode,
        rerank=call.rerank,
        people=call.people,
        **filters_of(call),
    )


def _show_hits(result: SearchResult, call: Call) -> str:
    from vaultmem.base.search_results import thread_lines

    period = f", favouring {result.period.since} to {result.period.until}" if result.period else ""
    reranked = ", reranked" if result.reranked else ""
    footer = styled(f"{counted(len(result.hits), 'hit')}, {result.mode} search{reranked}{period}", terminal.DIM)
    matched = _pattern({word for hit in result.hits for word in hit.matches})
    with_threads = zip(result.hits, thread_lines(result.hits), strict=True)
    return "\n\n".join([*(_show_hit(hit, thread, matched, call) for hit, thread in with_threads), footer])


def _show_hit(hit: Hit, thread: str, matched: re.Pattern[str], call: Call) -> str:
    lines = f"{hit.start_line}" if hit.start_line == hit.end_line else f"{hit.start_line}-{hit.end_line}"
    is_commit = hit.repository and hit.kind == "commit"
    place = styled(printable(hit.path if is_commit else f"{hit.path}:{lines}"), terminal.PATH)
    if hit.repository:
        place += styled(" (repository)", terminal.DIM)
    elif folder := call.backend.folder:
        place = terminal.linked(place, "obsidian://open?path=" + quote(str(folder / hit.path), safe=""))
    title = "" if is_commit else hit.heading or hit.title
    about = (place, styled(printable(title), terminal.BOLD), styled(hit.date or "", terminal.DIM))
    mark = styled(printable(retirement(hit.retired, hit.superseded_by)), terminal.MARK)
    ending = f"\n  {printable(thread)}" if thread else ""
    return f"{'  '.join(filter(None, (*about, mark)))}{ending}\n  {_snippet(hit, matched)}".rstrip()


def _pattern(words: set[str]) -> re.Pattern[str]:
    """It finds these words, though not within a longer one. Wider classes than ASCII take milliseconds to compile."""
    any_word = "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) or "(?!)"
    within_word = "(?<=[0-9A-Za-z])[0-9A-Za-z]"
    return re.compile(f"(?!{within_word})(?:{any_word})(?!{within_word})")


def _snippet(hit: Hit, matched: re.Pattern[str]) -> str:
    """The stretch that holds the most matched words, with those marked."""
    without_headings = re.sub(r"\A(?:\s*#{1,6} .*\n)+", "", hit.text)
    text = printable(" ".join(without_headings.split()))
    found = [(word.start(), word.end(), word[0]) for word in matched.finditer(text)]
    starts = [0, *(max(first - _SNIPPET_CHARS // 5, 0) for first, _, _ in found)]
    start = max(
        starts, key=lambda at: len({word for first, end, word in found if at <= first < end <= at + _SNIPPET_CHARS})
    )
    shown = text[start : start + _SNIPPET_CHARS]
    if start:
        shown = "…" + re.sub(r"\A\S{0,20} ", "", shown)
    if start + _SNIPPET_CHARS < len(text):
        shown = re.sub(r" \S{0,20}\Z", "", shown) + "…"
    return matched.sub(lambda word: styled(word[0], terminal.MARK), shown) if terminal.is_styled() else shown


COMMANDS = [
    Command(
        "search",
        "Find passages by their words and their meaning",
        Argument(
            "query", 'any text; "quoted words" are a phrase. Put -- before one that starts with a dash', nargs="+"
        ),
        Argument("--limit", "how many hits (default: 10)", type=int, default=10, metavar="N"),
        Argument(
            "--mode",
            "which lists to search (default: hybrid)",
            choices=("hybrid", "keyword", "vector"),
            default="hybrid",
        ),
        *FILTERS,
        TODAY,
        flag("--rerank", "have a cross-encoder read the first hits and order them: slower, and often better"),
        flag("--people", "also in people's messages and facts, and in hand-offs"),
        example='search "why did we drop redis" --kind decision',
        run=_search,
        show=_show_hits,
    ),
    Command(
        "recall",
        "Print what is relevant to a prompt, or nothing",
        Argument("query", "one or several queries, each in quotes", nargs="+"),
        Argument("--person", "build the block for the next reply to this person", metavar="ID"),
        Argument("--conversation", "the conversation that the reply belongs to", metavar="ID"),
        Argument("--budget", "at most this many characters", type=int, metavar="N"),
        Argument("--before", "the message before this one, for a short follow-up", default="", metavar="TEXT"),
        TODAY,
        example='recall "why did we drop redis" "seat holds"',
        run=lambda call: call.vault.recall(
            query=[text_or_stdin(text) for text in call.query],
            person=call.person,
            conversation=call.conversation,
            budget=call.budget,
            before=call.before,
            today=call.today,
        ),
        show=lambda recall, call: printable(recall.text),
    ),
    Command(
        "context",
        "Print what an agent should read before it starts work",
        _BUDGET,
        example="context --project ferry-booking",
        run=lambda call: call.vault.context(budget=call.budget),
        show=lambda context, call: printable(context.text),
    ),
]
