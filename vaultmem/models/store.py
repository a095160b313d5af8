"""Prepared models on disk. Each has a folder, and in it a manifest that is written last and names one whole build."""

import hashlib
import json
import os
import re
import sys
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

from vaultmem.base.errors import Busy, ModelUnavailable
from vaultmem.base.files import flush, replace_file
from vaultmem.base.processes import locked
from vaultmem.base.progress import Progress, is_from_callback
from vaultmem.base.settings.schema import ModelSettings

COMPILED = "onnx-int8"
EMBEDDER, RERANKER, READER = "embedder", "reranker", "reader"
"""The roles that a model is prepared for."""
MANIFEST = "manifest.json"
LOCK_SECONDS = 3600.0  # How long to wait for another process that is preparing the same model.


@dataclass(frozen=True)
class Manifest:
    """What must be known about a prepared model without loading it."""

    revision: str  # A hash of the weights, since a branch can move and a folder has no commit.
    runtime: str
    precision: str
    device: str
    auto_device: str  # What "auto" means on this machine. Only torch can tell.
    width: int
    query_prompt: str
    document_prompt: str
    source: str = ""  # The state of the model's own folder, if it came from one.
    recipe: str = ""
    build: str = ""
    files: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # Size, modification time and checksum.


@cache
def recipe() -> str:
    """A hash of the code that prepares a model, so that a change to it makes a new build and new vectors."""
    here = Path(__file__).parent
    files = [*sorted((here / "preparation").glob("*.py")), here / "tokens.py"]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def prepared_model(
    model: ModelSettings, device: str, models_dir: Path, *, may_prepare: bool, progress: Progress, role: str = EMBEDDER
) -> tuple[Path, Manifest]:
    """The folder of an intact build, and its manifest. Raises ModelUnavailable."""
    home = _model_folder(model, role, models_dir)
    try:
        return _intact_build(home, model, device)
    except ModelUnavailable:
        if not may_prepare:
            raise
    progress(f"Preparing {model.name} (once)", 0, 0)
    try:
        home.mkdir(parents=True, exist_ok=True)
        with locked(home, LOCK_SECONDS):
            try:
                return _intact_build(home, model, device)  # The lock's last holder may have made it.
            except ModelUnavailable:
                return _prepare(home, model, role, device, progress)
    except Busy as error:
        raise ModelUnavailable(str(error)) from error
    except OSError as error:
        if is_from_callback(error):
            raise
        raise ModelUnavailable(
            f"cannot store {model.name}: {error}.",
            f"Make room in {models_dir} or set VAULTMEM_CACHE_DIR, then run `vaultmem index`.",
        ) from error


def _model_folder(model: ModelSettings, role: str, models_dir: Path) -> Path:
    readable = re.sub(r"[^a-z0-9]+", "-", model.name.lower())[-60:].strip("-")
    unique = hashlib.sha256(json.dumps([model.name, model.revision]).encode()).hexdigest()[:10]
    return models_dir / (f"{readable}-{unique}" if role == EMBEDDER else f"{readable}-{role}-{unique}")


def _intact_build(home: Path, model: ModelSettings, device: str) -> tuple[Path, Manifest]:
    """The build that the manifest names. Raises ModelUnavailable if it is missing, damaged or out of date."""
    if not os.path.exists(home / MANIFEST):
        raise ModelUnavailable(f"the model {model.name} is not on this machine yet.", "Run `vaultmem index`.")
    try:
        manifest = Manifest(**json.loads((home / MANIFEST).read_bytes()))
        build = home / manifest.build
        intact = bool(manifest.files) and all(_is_intact(build / name, *was) for name, was in manifest.files.items())
    except (OSError, ValueError, TypeError, AttributeError):
        intact = False
    if not intact:
        raise ModelUnavailable(f"this machine's copy of {model.name} is damaged.", "Run `vaultmem index`.")
    if manifest.recipe != recipe():
        raise ModelUnavailable(f"{model.name} was prepared by another version of vaultmem.", "Run `vaultmem index`.")
    if manifest.device != (manifest.auto_device if device == "auto" else device):
        raise ModelUnavailable(f"{model.name} is not prepared for the device {device}.", "Run `vaultmem index`.")
    if _source_state(model.name) not in ("", manifest.source):
        raise ModelUnavailable(f"the model in {model.name} has changed.", "Run `vaultmem index`.")
    return build, manifest


def _is_intact(path: Path, size: int, modified: int, checksum: int) -> bool:
    """Whether a file is as the manifest says. Its content is read only if its time has changed."""
    status = path.stat()
    return status.st_size == size and (status.st_mtime_ns == modified or _checksum(path) == checksum)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _source_state(name: str) -> str:
    """A hash of the names and times of the files in a model's folder.

    Changes when a model is saved over the old one. Empty when the name is no folder.
    """
    try:
        with os.scandir(os.path.expanduser(name)) as entries:
            files = sorted((entry.name, entry.stat().st_mtime_ns) for entry in entries if entry.is_file())
    except (OSError, ValueError):
        return ""
    return hashlib.sha256(json.dumps(files).encode()).hexdigest()


def _prepare(home: Path, model: ModelSettings, role: str, device: str, progress: Progress) -> tuple[Path, Manifest]:
    """Make a new build, name it in the manifest, and delete the older ones."""
    import shutil
    import tempfile

    build = Path(tempfile.mkdtemp(prefix="build-", dir=home))
    try:
        source = _source_state(model.name)
        manifest = _build_in_child(build, model, role, device, progress)
        files = {
            path.relative_to(build).as_posix(): _flush_and_describe(path) for path in build.rglob("*") if path.is_file()
        }
    except BaseException:
        shutil.rmtree(build, ignore_errors=True)
        raise
    manifest = replace(manifest, source=source, recipe=recipe(), build=build.name, files=files)
    replace_file(home / MANIFEST, json.dumps(asdict(manifest), indent=1).encode())
    for leftover in set(home.glob("build-*")) - {build}:
        shutil.rmtree(leftover, ignore_errors=True)
    return build, manifest


def _flush_and_describe(path: Path) -> tuple[int, int, int]:
    """Flush a file to disk, and return its size, modification time and checksum."""
    with path.open("r+b") as file:
        flush(file.fileno())
    return path.stat().st_size, path.stat().st_mtime_ns, _checksum(path)


def _build_in_child(build: Path, model: ModelSettings, role: str, device: str, progress: Progress) -> Manifest:
    """Download and compile a model in a child process.

    torch takes seconds to import and never gives its memory back, so it gets a process of its own.
    """
    import subprocess
    from importlib.util import find_spec

    from vaultmem.base.proxies import proxy_variables

    if not find_spec("sentence_transformers"):
        cure = "Run `scripts/run --full --version` in vaultmem's checkout."
        raise ModelUnavailable(f"a light install cannot prepare {model.name}.", cure)
    # -P: the working folder may be a vault, and a torch.py in there must not be run.
    command = [sys.executable, "-P", "-m", "vaultmem.models.preparation.child"]
    request = {"name": model.name, "revision": model.revision, "role": role, "device": device, "folder": str(build)}
    environment, pipe = os.environ | proxy_variables(), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as child:
        assert child.stdin and child.stdout
        child.stdin.write(json.dumps(request).encode() + b"\n")
        child.stdin.flush()  # Left open: the child exits when it closes, so it cannot outlive this process.
        for line in child.stdout:
            match json.loads(line):
                case {"task": task}:
                    progress(task, 0, 0)
                case {"manifest": fields}:
                    return Manifest(**fields)
                case {"error": message}:
                    raise ModelUnavailable(message)
    raise ModelUnavailable(
        f"preparing {model.name} stopped with status {child.returncode}, perhaps for lack of memory.",
        "Run `vaultmem index` again.",
    )
