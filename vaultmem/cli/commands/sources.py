"""The commands that bring in files and pages: `ingest` and `site`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from vaultmem.base.wording import counted
from vaultmem.cli.command import Argument, Call, Command, flag
from vaultmem.cli.terminal import printable
from vaultmem.cli.writes import WRITE_OPTIONS, write_command, write_options

if TYPE_CHECKING:
    from vaultmem import IngestReport, Schedule, SiteList

_SITE = Argument("site", "the site's name")
_LIMIT_NAMES = ("max_pages", "max_bytes", "rate")
_LIMITS = (
    Argument("--max-bytes", "skip a larger file or page (default: 20000000)", type=int, metavar="N"),
    Argument("--rate", "at most this many requests a second (default: 4)", type=float, metavar="N"),
)


def _options(call: Call) -> dict[str, Any]:
    limits = {name: value for name in _LIMIT_NAMES if (value := getattr(call, name)) is not None}
    return {**limits, **write_options(call)}


def _show_sources(report: IngestReport, call: Call) -> str:
    return printable("".join(f"saved {path}\n" for path in report.written)) + _show(report, call)


def _show(report: IngestReport, call: Call) -> str:
    lines = [
        *(f"removed {path}" for path in report.removed),
        *(f"not removed {path}" for path in report.held),
        *(f"skipped {x.path}: {x.reason}" for x in report.skipped),
        f"{report.site}: {counted(len(report.written), 'note')} written, {report.unchanged:,} unchanged, "
        f"{len(report.removed):,} removed, {len(report.skipped):,} skipped"
        + (f", {len(report.held):,} not removed" if report.held else "")
        + (", synced" if report.synced else ""),
    ]
    return printable("\n".join(lines))


def _failed(report: IngestReport) -> bool:
    is_all_skipped = bool(report.skipped) and not (report.written or report.unchanged or report.removed)
    return is_all_skipped or bool(report.held)


def _show_list(listed: SiteList, call: Call) -> str:
    lines = []
    for site in listed.sites:
        line = f"{site.site}: {counted(site.pages, 'page')}"
        if site.sources:
            line += f" from {', '.join(site.sources)}"
        if site.ingested:
            line += f", last ingested {site.ingested}"
        if site.held:
            line += f", {counted(site.held, 'removal')} held back"
        lines.append(line)
    return printable("\n".join(lines) or "no sites")


def _schedule(call: Call) -> Schedule:
    limits = {name: getattr(call, name) for name in _LIMIT_NAMES}
    return call.vault.schedules.set(call.site, call.sources, hours=call.hours, off=call.off, **limits)


def _show_schedule(schedule: Schedule, call: Call) -> str:
    if not schedule.sources:
        return "no schedule"
    last = f"last run {schedule.last_run}" if schedule.last_run else "not run yet"
    lines = [f"every {schedule.hours:g} h while `serve` or a watcher runs, {last}", *schedule.sources]
    return printable("\n".join([*lines, f"problem: {schedule.problem}"] if schedule.problem else lines))


COMMANDS = [
    Command(
        "ingest",
        "Bring files and web pages into the wiki, as sources that notes can cite",
        Argument("sources", "files, folders or URLs", nargs="+", metavar="SOURCE"),
        Argument("--max-pages", "follow a URL's links, up to this many pages (default: 1)", type=int, metavar="N"),
        *_LIMITS,
        *WRITE_OPTIONS,
        example="ingest ~/Downloads/contract.pdf https://host.example/terms",
        run=lambda call: call.vault.ingest(call.sources, **_options(call)),
        show=_show_sources,
        failed=_failed,
    ),
    Command(
        "site ingest",
        "Turn a business's files and web pages into notes",
        _SITE,
        Argument("sources", "files, folders, URLs or URLs of sitemaps", nargs="+", metavar="SOURCE"),
        Argument("--max-pages", "fetch at most this many pages for each URL (default: 500)", type=int, metavar="N"),
        *_LIMITS,
        flag("--force", "remove many pages at once, and replace a hand edit whose source has changed"),
        *WRITE_OPTIONS,
        example="site ingest shop https://shop.example/help/ price-list.pdf",
        run=lambda call: call.vault.site(call.site).ingest(call.sources, force=call.force, **_options(call)),
        show=_show,
        failed=_failed,
    ),
    Command(
        "site list",
        "List the sites, with their pages and sources",
        example="site list",
        run=lambda call: call.vault.sites.list(),
        show=_show_list,
    ),
    Command(
        "site schedule",
        "Show or set the sources that this machine ingests again on a timer",
        _SITE,
        Argument("sources", "as for `site ingest`; they replace the earlier ones", nargs="*", metavar="SOURCE"),
        Argument("--hours", "the time between two runs (default: 24)", type=float, metavar="N"),
        Argument("--max-pages", "fetch at most this many pages for each URL (default: 500)", type=int, metavar="N"),
        *_LIMITS,
        flag("--off", "remove the schedule"),
        example="site schedule shop https://shop.example/help/ --hours 24",
        run=_schedule,
        show=_show_schedule,
    ),
    Command(
        "site webhook",
        "Show or set where this machine posts a site's hand-offs, and the secret that signs them",
        _SITE,
        Argument("url", "the new address", nargs="?"),
        flag("--off", "remove the webhook, and the events that wait for it"),
        example="site webhook shop https://shop.example/hooks/vaultmem",
        run=lambda call: call.vault.site(call.site).webhook(call.url, off=call.off),
        show=lambda hook, call: printable(f"{hook.url}\nsecret: {hook.secret}") if hook.url else "no webhook",
    ),
    Command(
        "site widget",
        "Turn a site's chat box on or off, and print the tag to paste into its pages",
        _SITE,
        Argument(
            "--origin", "where its pages are; repeat for more. They replace the last", action="append", metavar="URL"
        ),
        Argument("--url", "this server's address, as visitors reach it (default: from server.hosts)", metavar="URL"),
        flag("--off", "turn it off"),
        example="site widget shop --origin https://shop.example",
        run=lambda call: call.vault.site(call.site).widget(call.origin or (), url=call.url, off=call.off),
        show=lambda widget, call: widget.tag or "The chat box is off. Turn it on with --origin https://shop.example.",
    ),
    write_command(
        "site remove",
        "Remove a site's ingested pages",
        _SITE,
        example="site remove shop",
        run=lambda call, options: call.vault.site(call.site).remove(**options),
    ),
]
