"""Every setting, with its type, range and default. The vault's travel through git; the machine's never do."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from vaultmem.base.errors import Refused

FORMAT = 1
DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
SECRETS = ("key", "postgres")
"""The names of the settings whose values are never shown."""
OF_ONE_VAULT = ("chat.", "backup.")
"""How the machine's settings begin that a vault can have values of its own for."""
_MOST = 1_000_000_000  # For numbers with no natural limit. It keeps out infinity, and what would overflow a timer.

Positive = Annotated[int, Meta(ge=1, le=_MOST)]
Seconds = Annotated[float, Meta(ge=0.1, le=_MOST)]
Relevance = Annotated[float, Meta(ge=0, le=2)]


class Section(Struct, frozen=True):
    """One table of a settings file."""

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in self.__struct_fields__ if name not in SECRETS)
        return f"{type(self).__name__}({', '.join(shown)})"


class ModelSettings(Section, frozen=True):
    """The vault's one embedding model. An empty text or a 0 means the model's own default."""

    provider: Literal["local", "openai"] = "local"
    name: str = DEFAULT_MODEL
    revision: str = ""
    dimensions: Annotated[int, Meta(ge=0, le=8192)] = 0
    query_prompt: str = ""
    document_prompt: str = ""


class Folders(Section, frozen=True):
    """Where each kind of memory lives, from the vault's root."""

    wiki: str = "wiki"
    clients: str = "wiki/clients"
    projects: str = "wiki/projects"
    servers: str = "wiki/servers"
    decisions: str = "wiki/decisions"
    standards: str = "wiki/standards"
    tasks: str = "wiki/tasks"
    templates: str = "templates"
    lessons: str = "lessons"
    operators: str = "operators"
    people: str = "people"
    sites: str = "sites"
    handoffs: str = "handoffs"


class Budgets(Section, frozen=True):
    """How many characters go into a prompt. They limit what is shown, never what is kept."""

    context: Annotated[int, Meta(ge=1000, le=_MOST)] = 9000
    recall: Annotated[int, Meta(ge=300, le=_MOST)] = 4000


class Thresholds(Section, frozen=True):
    """How relevant a passage must be, from about 0 to 1."""

    recall: Relevance = 0.47
    ask: Relevance = 0.45


class StatusWords(Section, frozen=True):
    """A vault's own words for each status, besides those in notes/statuses.py."""

    active: tuple[str, ...] = ()
    proposed: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()


class VaultSettings(Section, frozen=True):
    """vaultmem.toml. It arrives by `git pull`, so it holds no address, key or command."""

    format: Annotated[int, Meta(ge=0, le=_MOST)] = FORMAT
    timezone: str = ""
    exclude: tuple[str, ...] = ()
    no_recall: tuple[str, ...] = ()
    statuses: StatusWords = StatusWords()
    model: ModelSettings = ModelSettings()
    folders: Folders = Folders()
    budgets: Budgets = Budgets()
    thresholds: Thresholds = Thresholds()

    def check_writable(self) -> None:
        if self.format > FORMAT:
            raise Refused(
                f"this vault has format {self.format} and this vaultmem knows format {FORMAT}, so a write could "
                "damage it. Nothing was changed.",
                "Upgrade vaultmem.",
            )


class EmbeddingSettings(Section, frozen=True):
    """How this machine runs the vault's model: `url`, `key` and `batch` for an endpoint, else `device`."""

    url: str = ""
    key: str = ""
    batch: Annotated[int, Meta(ge=1, le=2048)] = 64
    device: str = "auto"


class RerankerSettings(Section, frozen=True):
    """The cross-encoder that `search --rerank` reranks passages with."""

    enabled: bool = True
    model: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """A name on huggingface.co, or a folder."""


class ReaderSettings(Section, frozen=True):
    """The model with which `ask` checks that a page answers the very question."""

    enabled: bool = True
    model: str = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    """A name on huggingface.co, or a folder."""


class SyncSettings(Section, frozen=True):
    """How this machine pulls and pushes."""

    nested: bool = False
    """Whether a vault inside a larger repository may commit, pull and push there."""
    timeout: Positive = 120
    """Seconds for one fetch or push."""
    max_file_mb: Annotated[float, Meta(ge=0.001, le=_MOST)] = 50.0
    """A larger file is not committed, unless Git LFS takes it."""
    branch: str = ""
    """The team's branch, if it is not the remote's default one."""


class WatchSettings(Section, frozen=True):
    """The watcher's timers, in seconds."""

    quiet: Seconds = 5.0
    """From the last change to a sync."""
    interval: Seconds = 60.0
    """Between two syncs."""
    scan: Seconds = 30.0
    """Between two scans for lost events. A large vault gets more."""
    distill: Annotated[float, Meta(ge=0, le=_MOST)] = 0.0
    """Between two runs of `distill`. 0 is never."""


class ChatSettings(Section, frozen=True):
    """The optional chat model: a `command` that reads a prompt on stdin, or else an OpenAI-compatible `url`."""

    command: str = ""
    url: str = ""
    model: str = ""
    key: str = ""
    timeout: Seconds = 120.0
    input_chars: Annotated[int, Meta(ge=500, le=_MOST)] = 12_000
    """How much material goes into one request."""
    fallback: bool = False
    """Whether `ask` goes by the best passage when the model fails. If not, it hands the question off."""

    @property
    def is_set(self) -> bool:
        return bool(self.command or self.url)


class CaptureSettings(Section, frozen=True):
    """Which turns of coding agents are kept."""

    exclude: tuple[str, ...] = ()
    """Projects, by name or by folder, whose turns are never captured. `*` is a wildcard."""


class RepositorySettings(Section, frozen=True):
    """Whether a connected repository's docs, decision records and commits are searched and recalled."""

    enabled: bool = True


class LearnSettings(Section, frozen=True):
    """The limit on what `connect --learn` asks of a coding client."""

    daily_calls: Annotated[int, Meta(ge=0, le=_MOST)] = 20


class VectorSettings(Section, frozen=True):
    """Where the vectors are stored, if not in the cache."""

    postgres: str = ""
    """The address of a database with pgvector, to keep the vectors there."""
    schema: str = ""
    """The schema to use there, in place of the one that is named after the vault's remote."""


class ServerSettings(Section, frozen=True):
    """Whom `serve` answers, and its limits."""

    hosts: tuple[str, ...] = ()
    """Host names to answer to, besides loopback."""
    origins: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()
    """Addresses or networks whose X-Forwarded-For and X-Forwarded-Proto are believed, besides loopback."""
    body_bytes: Annotated[int, Meta(ge=1000, le=_MOST)] = 1_000_000
    requests_a_minute: Positive = 3000
    """For each token."""
    visitor_messages_a_day: Positive = 200
    """Through a chat box, from one visitor or one address."""
    site_messages_a_day: Positive = 2000
    """Through one site's chat box."""
    threads: Annotated[int, Meta(ge=1, le=1000)] = 8
    """For each vault. With 16, a busy vault answered no more calls, and more of its searches lacked a vector."""
    chat_threads: Annotated[int, Meta(ge=1, le=1000)] = 16
    """Further ones for each vault, for calls that may wait on the chat model."""
    queue: Annotated[int, Meta(ge=0, le=_MOST)] = 256
    """How many calls may wait for each of those."""
    log_requests: bool = True


class BackupSettings(Section, frozen=True):
    """The daily backups of `serve`."""

    folder: str = ""
    """By default `backups` in the settings folder."""
    days: Annotated[int, Meta(ge=0, le=36_500)] = 14
    """For how long each is kept. With 0, none is made."""


class MachineSettings(Section, frozen=True):
    """config.toml in the settings folder. `a.b` is overridden by the variable VAULTMEM_A_B."""

    vault: str = ""
    operator: str = ""
    embedding: EmbeddingSettings = EmbeddingSettings()
    reranker: RerankerSettings = RerankerSettings()
    reader: ReaderSettings = ReaderSettings()
    sync: SyncSettings = SyncSettings()
    watch: WatchSettings = WatchSettings()
    chat: ChatSettings = ChatSettings()
    capture: CaptureSettings = CaptureSettings()
    repository: RepositorySettings = RepositorySettings()
    learn: LearnSettings = LearnSettings()
    vectors: VectorSettings = VectorSettings()
    server: ServerSettings = ServerSettings()
    backup: BackupSettings = BackupSettings()
