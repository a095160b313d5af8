"""The process that prepares a model. It reads one JSON request, and answers with a JSON object a line."""

import hashlib
import json
import os
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from vaultmem.base.errors import ModelUnavailable
from vaultmem.models.local import first_line
from vaultmem.models.store import COMPILED, EMBEDDER, READER, RERANKER, Manifest, recipe

HUB_SECONDS = 10.0  # How long huggingface.co may take to answer before it counts as down.
_INT8 = f"int8 by recipe {recipe()}"

Announce = Callable[[str], None]


class _Role(NamedTuple):
    loader: str
    """The class of sentence-transformers that loads such a model."""
    marker: str
    """The file that shows it to be downloaded. Without modules.json, an embedder would get a made-up pooling."""
    setting: str
    """Where its name is set."""


_ROLES = {
    EMBEDDER: _Role("SentenceTransformer", "modules.json", "`name` under [model] in vaultmem.toml"),
    RERANKER: _Role("CrossEncoder", "config.json", "the setting reranker.model"),
    READER: _Role("CrossEncoder", "config.json", "the setting reader.model"),
}


class _Request(NamedTuple):
    name: str
    revision: str
    role: str
    device: str
    folder: str

    @property
    def setting(self) -> str:
        return _ROLES[self.role].setting


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Libraries print, some of them from C.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # Or transformers fetches older weights in two formats.
    request = _Request(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def answer(**fields: object) -> None:
        print(json.dumps(fields), file=answers)

    prepare = _prepare_embedder if request.role == EMBEDDER else _prepare_cross_encoder
    try:
        answer(manifest=asdict(prepare(request, lambda task: answer(task=task))))
    except ModelUnavailable as error:
        answer(error=str(error))
    except Exception as error:
        answer(
            error=f"cannot load the model {request.name}: {first_line(error)}. Check {request.setting}, and any "
            "`revision` (a model that needs its own code is never run), then run `vaultmem index`."
        )
    os._exit(0)  # Unloading torch takes a second, and the parent is waiting.


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def _prepare_cross_encoder(request: _Request, announce: Announce) -> Manifest:
    """Fill the folder with the compiled model. Uncompiled, it would be too slow to wait for."""
    source = _locate(request, announce)
    from vaultmem.models.preparation.cross_encoders import compile_reader, compile_reranker

    model = _load(source, request)
    weights = _hash_weights(model)
    announce(f"Compiling {request.name} (once)")
    compile_for_role = compile_reader if request.role == READER else compile_reranker
    compile_for_role(model, Path(request.folder))
    return Manifest(weights, COMPILED, _INT8, "cpu", "cpu", 1, "", "")


def _prepare_embedder(request: _Request, announce: Announce) -> Manifest:
    """Fill the folder with the model, compiled if it runs on the CPU and will compile."""
    name, device, folder = request.name, request.device, request.folder
    source = _locate(request, announce)
    import torch

    auto_device = "cuda" if torch.cuda.is_available() else "cpu"
    device = auto_device if device == "auto" else device
    model = _load(source, request)
    query_prompt, document_prompt = _prompt(model, "query"), _prompt(model, "document", "passage", "corpus")
    weights = _hash_weights(model)
    width = len(_on_device(model, device).encode_query("width"))
    runtime = f"sentence-transformers on {device}"
    if device == "cpu":
        announce(f"Compiling {name} (once)")
        try:
            from vaultmem.models.preparation.compiler import compile_model

            compile_model(model, query_prompt, document_prompt, Path(folder))
            runtime = COMPILED
        except Exception as error:  # Tracing foreign code can fail in any way, and the original still works.
            runtime += f" (would not compile: {first_line(error)})"
            shutil.rmtree(folder)
            model = _load(source, request)
    if runtime != COMPILED:
        save_original(model, Path(folder))
    precision = _INT8 if runtime == COMPILED else "float32"
    return Manifest(weights, runtime, precision, device, auto_device, width, query_prompt, document_prompt)


def save_original(model: Any, folder: Path) -> None:
    """Save a model uncompiled.

    sentence-transformers reads `do_lower_case` but does not write it, and a reloaded tokenizer forgets it.
    """
    model.save(str(folder), create_model_card=False)
    if getattr(model[0], "do_lower_case", False):
        config = folder / model[0].config_file_name
        config.write_text(json.dumps({**json.loads(config.read_bytes()), "do_lower_case": True}))


def _locate(request: _Request, announce: Announce) -> str:
    """A folder, or a name on the hub. Some failures show here, before the seconds that importing torch takes."""
    name = request.name
    path = os.path.expanduser(name)
    if os.path.isdir(path):
        return path
    if os.path.isabs(path) or name.startswith("."):
        raise ModelUnavailable(f"there is no model folder {name}.", f"Correct {request.setting}.")
    if not _is_downloaded(request):
        _require_hub(request)
        announce(f"Downloading {name} (once)")
    return name


def _is_downloaded(request: _Request) -> bool:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(request.name, _ROLES[request.role].marker, revision=request.revision or None)
    return isinstance(found, str)


def _require_hub(request: _Request) -> None:
    """Raise ModelUnavailable if the hub does not answer.

    Left to itself, the hub's client retries each of a dozen files for a long time.
    """
    from huggingface_hub import constants, get_session

    try:
        get_session().head(f"{constants.ENDPOINT}/{request.name}/resolve/main/config.json", timeout=HUB_SECONDS)
    except Exception as error:  # Its HTTP library, and so the errors, change from version to version.
        raise ModelUnavailable(
            f"cannot download {request.name}: {first_line(error)}.",
            f"Run `vaultmem index` when the network is back, or give a model's folder as {request.setting}.",
        ) from error


def _load(source: str, request: _Request) -> Any:
    """Load a model on the CPU, from the hub's cache if it is whole there. No code of the model's own is run."""
    import sentence_transformers

    load = getattr(sentence_transformers, _ROLES[request.role].loader)
    options: dict[str, Any] = {"device": "cpu", "revision": request.revision or None, "trust_remote_code": False}
    if not os.path.isdir(source) and _is_downloaded(request):
        with suppress(Exception):  # A download that was cut short fails in many ways. It is finished below.
            return load(source, local_files_only=True, **options).float()
        _require_hub(request)
    return load(source, **options).float()


def _on_device(model: Any, device: str) -> Any:
    try:
        return model.to(device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelUnavailable(
            f"cannot use the device {device}: {first_line(error)}.", "Run `vaultmem config set embedding.device auto`."
        ) from error


def _prompt(model: Any, *names: str) -> str:
    """The first of these prompts that the model has, else its default one."""
    prompts = (model.prompts.get(name) for name in (*names, model.default_prompt_name))
    return next(filter(None, prompts), "")


def _hash_weights(model: Any) -> str:
    digest = hashlib.sha256(f"{list(model)[1:]} {model.max_seq_length}".encode())  # Pooling and length count too.
    for tensor in model.state_dict().values():
        digest.update(tensor.contiguous().numpy())
    return digest.hexdigest()


if __name__ == "__main__":
    main()
