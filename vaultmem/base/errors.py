"""One family of errors. Each names its cause and its cure, and keeps its class from one process to another."""


class VaultError(Exception):
    """Anything that vaultmem refuses or fails to do."""

    code = "failed"

    def __init__(self, problem: str, cure: str = "") -> None:
        super().__init__(f"{problem} {cure}" if cure else problem)
        self.problem = problem
        self.cure = cure
        """What to do about it. The message ends with it."""


class InvalidInput(VaultError):
    """An argument cannot be used as given."""

    code = "invalid_input"


class InvalidSettings(VaultError):
    """vaultmem.toml or the machine's settings cannot be used as they are."""

    code = "invalid_settings"


class NotFound(VaultError):
    """There is no such vault, note, heading or entry."""

    code = "not_found"


class UnreadableNote(VaultError):
    """A file is no text, is past a limit, or cannot be opened."""

    code = "unreadable_note"


class Refused(VaultError):
    """The request is clear, but a rule of the vault forbids it."""

    code = "refused"


class NoteChanged(Refused):
    """The note is not at the version that the write names."""

    code = "note_changed"


class StorageFailed(VaultError):
    """The disk or the database did not do what was asked."""

    code = "storage_failed"


class Busy(VaultError):
    """Another process held a lock for too long."""

    code = "busy"


class CodeChanged(Busy):
    """vaultmem was upgraded under a watcher or a server, which must start again."""


class ServerUnavailable(VaultError):
    """A vault's server does not answer, or what answers is not one."""

    code = "server_unavailable"


class ModelUnavailable(VaultError):
    """An embedding or chat model cannot be loaded or does not answer."""

    code = "model_unavailable"


class BadReply(ModelUnavailable):
    """The chat model answered, but not with what was asked for."""


class UnknownToken(Refused):
    """A server's token is wrong, or was revoked."""


_BY_NAME: dict[str, type[VaultError]] = {name: kind for name, kind in globals().items() if isinstance(kind, type)}


def error_fields(error: VaultError) -> dict[str, str]:
    """An error as JSON carries it."""
    kind = next(kind for kind in type(error).__mro__ if kind in _BY_NAME.values())
    return {"code": error.code, "type": kind.__name__, "message": str(error), "cure": error.cure}


def error_from(fields: dict[str, str]) -> VaultError:
    """The error that `error_fields` was given."""
    cure = fields["cure"]
    return _BY_NAME.get(fields["type"], VaultError)(fields["message"].removesuffix(cure).rstrip(), cure)
