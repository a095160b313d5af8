"""The memory of a team of agents and people: Markdown in git, with hybrid search.

What `__all__` names is public. Each name is imported on first use, so that a hook starts fast.
"""

from vaultmem.base.version import __version__ as __version__

TYPE_CHECKING = False  # Importing `typing` for it would cost every command a few milliseconds.
if TYPE_CHECKING:
    from vaultmem.base.errors import BadReply as BadReply
    from vaultmem.base.errors import Busy as Busy
    from vaultmem.base.errors import CodeChanged as CodeChanged
    from vaultmem.base.errors import InvalidInput as InvalidInput
    from vaultmem.base.errors import InvalidSettings as InvalidSettings
    from vaultmem.base.errors import ModelUnavailable as ModelUnavailable
    from vaultmem.base.errors import NoteChanged as NoteChanged
    from vaultmem.base.errors import NotFound as NotFound
    from vaultmem.base.errors import Refused as Refused
    from vaultmem.base.errors import ServerUnavailable as ServerUnavailable
    from vaultmem.base.errors import StorageFailed as StorageFailed
    from vaultmem.base.errors import UnreadableNote as UnreadableNote
    from vaultmem.base.errors import VaultError as VaultError
    from vaultmem.base.results import Context as Context
    from vaultmem.base.results import Hit as Hit
    from vaultmem.base.results import Identity as Identity
    from vaultmem.base.results import IndexReport as IndexReport
    from vaultmem.base.results import Mention as Mention
    from vaultmem.base.results import NoteLinks as NoteLinks
    from vaultmem.base.results import NoteText as NoteText
    from vaultmem.base.results import Period as Period
    from vaultmem.base.results import Pointer as Pointer
    from vaultmem.base.results import Recall as Recall
    from vaultmem.base.results import SearchResult as SearchResult
    from vaultmem.base.results import Skipped as Skipped
    from vaultmem.base.settings.editing import Setting as Setting
    from vaultmem.base.settings.editing import SettingList as SettingList
    from vaultmem.base.wiki_results import Activity as Activity
    from vaultmem.base.wiki_results import Event as Event
    from vaultmem.base.wiki_results import ListedNote as ListedNote
    from vaultmem.base.wiki_results import NoteHistory as NoteHistory
    from vaultmem.base.wiki_results import NoteList as NoteList
    from vaultmem.base.wiki_results import Version as Version
    from vaultmem.clients.capture import CaptureReport as CaptureReport
    from vaultmem.clients.connections import ConnectReport as ConnectReport
    from vaultmem.clients.sessions import SessionTurn as SessionTurn
    from vaultmem.entries.entry import Entry as Entry
    from vaultmem.entries.store import EntryList as EntryList
    from vaultmem.health.checks import Check as Check
    from vaultmem.health.checks import CheckReport as CheckReport
    from vaultmem.health.status import Layer as Layer
    from vaultmem.health.status import Status as Status
    from vaultmem.ingest.run import IngestReport as IngestReport
    from vaultmem.learning.material import Learnt as Learnt
    from vaultmem.memory.episodes import Episode as Episode
    from vaultmem.memory.episodes import EpisodeList as EpisodeList
    from vaultmem.memory.lesson_import import ImportReport as ImportReport
    from vaultmem.memory.lesson_notes import Lesson as Lesson
    from vaultmem.memory.lessons import LessonList as LessonList
    from vaultmem.memory.people.expiry import ExpiryReceipt as ExpiryReceipt
    from vaultmem.memory.people.facts import Fact as Fact
    from vaultmem.memory.people.facts import FactList as FactList
    from vaultmem.memory.people.importing import MessageImport as MessageImport
    from vaultmem.memory.people.listing import PersonList as PersonList
    from vaultmem.memory.people.listing import PersonSummary as PersonSummary
    from vaultmem.memory.people.messages import Message as Message
    from vaultmem.memory.people.messages import MessageList as MessageList
    from vaultmem.memory.projects import Project as Project
    from vaultmem.remote.vault import AsyncRemoteVault as AsyncRemoteVault
    from vaultmem.remote.vault import RemoteVault as RemoteVault
    from vaultmem.remote.vault import open_remote as open_remote
    from vaultmem.remote.vault import open_remote_async as open_remote_async
    from vaultmem.sites.answering import Answer as Answer
    from vaultmem.sites.answering import Citation as Citation
    from vaultmem.sites.handoffs import Asker as Asker
    from vaultmem.sites.handoffs import Handoff as Handoff
    from vaultmem.sites.handoffs import HandoffList as HandoffList
    from vaultmem.sites.handoffs import Said as Said
    from vaultmem.sites.listing import SiteList as SiteList
    from vaultmem.sites.listing import SiteSummary as SiteSummary
    from vaultmem.sites.outbox import Deliveries as Deliveries
    from vaultmem.sites.replying import Reply as Reply
    from vaultmem.sites.webhooks import Webhook as Webhook
    from vaultmem.sync.conflicts import Conflict as Conflict
    from vaultmem.sync.conflicts import ConflictList as ConflictList
    from vaultmem.sync.report import SyncReport as SyncReport
    from vaultmem.vault.facade import Vault as Vault
    from vaultmem.vault.init import InitReport as InitReport
    from vaultmem.vault.opening import init_vault as init_vault
    from vaultmem.vault.opening import open_vault as open_vault
    from vaultmem.vault.people import PersonExport as PersonExport
    from vaultmem.writing.change import Receipt as Receipt
    from vaultmem.writing.change import WriteOptions as WriteOptions

_HOMES = {
    "base.errors": "VaultError InvalidInput InvalidSettings NotFound UnreadableNote Refused "
    "NoteChanged StorageFailed Busy CodeChanged ServerUnavailable ModelUnavailable BadReply",
    "base.results": "Context Pointer Recall Mention Hit Identity IndexReport "
    "NoteLinks NoteText Period SearchResult Skipped",
    "base.settings.editing": "Setting SettingList",
    "clients.capture": "CaptureReport",
    "clients.connections": "ConnectReport",
    "clients.sessions": "SessionTurn",
    "entries.entry": "Entry",
    "memory.projects": "Project",
    "entries.store": "EntryList",
    "health.checks": "Check CheckReport",
    "health.status": "Layer Status",
    "ingest.run": "IngestReport",
    "learning.material": "Learnt",
    "memory.episodes": "Episode EpisodeList",
    "memory.lesson_import": "ImportReport",
    "memory.lesson_notes": "Lesson",
    "memory.lessons": "LessonList",
    "memory.people.expiry": "ExpiryReceipt",
    "memory.people.facts": "Fact FactList",
    "memory.people.importing": "MessageImport",
    "memory.people.listing": "PersonList PersonSummary",
    "memory.people.messages": "Message MessageList",
    "remote.vault": "AsyncRemoteVault RemoteVault open_remote open_remote_async",
    "sites.answering": "Answer Citation",
    "sites.handoffs": "Asker Handoff HandoffList Said",
    "sites.listing": "SiteList SiteSummary",
    "sites.outbox": "Deliveries",
    "sites.replying": "Reply",
    "sites.webhooks": "Webhook",
    "sync.report": "SyncReport",
    "vault.facade": "Vault",
    "vault.init": "InitReport",
    "vault.opening": "init_vault open_vault",
    "vault.people": "PersonExport",
    "base.wiki_results": "ListedNote NoteList Event Activity NoteHistory Version",
    "sync.conflicts": "Conflict ConflictList",
    "writing.change": "Receipt WriteOptions",
}
_MODULES = {name: f"vaultmem.{module}" for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker goes by the imports above.
    __all__ = ["__version__", *_MODULES]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'vaultmem' has no attribute {name!r}")
        return getattr(__import__(_MODULES[name], fromlist=[name]), name)

    def __dir__() -> list[str]:
        return __all__
