"""One family of errors. Each message names the cause and the cure; `code` is for programs."""


class VaultError(Exception):
    """Anything that vaultmem refuses or fails to do."""

    code = "failed"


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
