"""Hiding secrets from a tool or a token. A note that was typed in an editor may hold one, which must stay home."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from vaultmem.base.layout import Layout
from vaultmem.base.results import NoteText
from vaultmem.writing.secrets import MASK, unmasked_secrets, without_secrets


def masked_note(note: NoteText, layout: Layout) -> NoteText:
    by_shape = layout.is_public(note.path)
    text = without_secrets(note.text, by_shape=by_shape)
    properties = {
        name: MASK if unmasked_secrets(f"{name}: {value}", by_shape=by_shape) else value
        for name, value in note.properties.items()
    }
    if (text, properties) == (note.text, note.properties):
        return note
    warning = f"secrets are shown as {MASK}. To keep them in the file, change it with `vaultmem note edit`."
    return replace(note, text=text, properties=properties, warnings=(*note.warnings, warning))


def masked_result(result: Any) -> Any:
    """With the secrets masked in each of its texts."""
    if isinstance(result, str):
        return without_secrets(result)
    if is_dataclass(result) and not isinstance(result, type):
        return replace(result, **{field.name: masked_result(getattr(result, field.name)) for field in fields(result)})
    if isinstance(result, dict):
        return {name: masked_result(value) for name, value in result.items()}
    return type(result)(map(masked_result, result)) if type(result) in (list, tuple) else result
