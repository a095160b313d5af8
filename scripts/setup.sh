# Sourced by the other scripts, with $root set to the checkout. Written for bash 3.2, which macOS ships.
# shellcheck shell=bash disable=SC2154

venv=$root/.venv
setup_state=$venv/.setup
torch_cpu_index=https://download.pytorch.org/whl/cpu

# ensure_venv light|run|dev: bring .venv up to date. It prints to stderr only, and never reads stdin.
ensure_venv() {
    local pyproject constraints wanted_stamp
    # Every call pays for this check, so it starts no process. `read` reports the end of a file as a failure.
    IFS= read -r -d '' pyproject <"$root/pyproject.toml" || true
    IFS= read -r -d '' constraints <"$root/constraints.txt" || true
    wanted_stamp=$root$'\n'$pyproject$constraints
    is_set_up "$1" || (set_up "$1") </dev/null >&2 || exit
}

is_set_up() {
    [[ -x $venv/bin/python && -x $venv/bin/vaultmem ]] && file_holds "$setup_state/$1" "$wanted_stamp"
}

file_holds() {
    local content
    [[ -f $1 ]] || return 1
    IFS= read -r -d '' content <"$1" || true
    [[ $content == "$2" ]]
}

fail() {
    echo "error: $*" >&2
    exit 1
}

is_recent_python() {
    "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
    local name
    if [[ -n ${PYTHON:-} ]]; then
        is_recent_python "$PYTHON" || fail "PYTHON=$PYTHON is not Python 3.11 or later."
        set -- "$PYTHON"
    else
        set -- python3 python3.14 python3.13 python3.12 python3.11 python "$venv/bin/python"
    fi
    for name; do
        if is_recent_python "$name"; then
            # The interpreter itself: this one may belong to the .venv that is about to be replaced.
            "$name" -I -c 'import os, sys; print(os.path.realpath(sys.executable))'
            return
        fi
    done
    fail "vaultmem needs Python 3.11 or later, and there is none on PATH. Install one, or set PYTHON to its path."
}

# describe_platform PYTHON: print the system, the processor that this Python was built for, Python's minor version,
# and the version of macOS or glibc. For example: Darwin arm64 12 14.5
describe_platform() {
    "$1" -I -c '
import platform, subprocess, sys
library, version = platform.libc_ver()
if sys.platform == "darwin":  # platform.mac_ver() says 10.16 in some builds of Python.
    version = subprocess.check_output(["/usr/bin/sw_vers", "-productVersion"], text=True).strip()
elif library != "glibc":
    version = "0.0"
print(platform.system(), platform.machine(), sys.version_info.minor, version)
'
}

# check_platform PYTHON KIND: stop before a long install that cannot work, because torch or onnxruntime has no wheel.
check_platform() {
    local description system processor python_minor version major minor
    local without="To read and edit a vault, Obsidian and git are enough. To use a server, try scripts/run --light."
    description=$(describe_platform "$1") || fail "$1 cannot tell which system this is. Set PYTHON to another Python."
    read -r system processor python_minor version <<<"$description"
    IFS=. read -r major minor _ <<<"$version"
    [[ $2 == light && ($system == Darwin || $system == Linux) ]] && return
    case $system in
    Darwin)
        if [[ $processor != arm64 ]]; then
            fail "$1 is built for Intel Macs, where torch ends at 2.2, too old for the embedding model." \
                "On Apple silicon, set PYTHON to an arm64 Python. On an Intel Mac, use a Linux container or VM." "$without"
        elif ((major < 13)); then
            fail "onnxruntime needs macOS 13 or later, and this is macOS $major. Upgrade macOS." "$without"
        elif ((major == 13 && python_minor > 13)); then
            fail "on macOS 13, onnxruntime has no wheel for Python 3.$python_minor." \
                "Set PYTHON to the path of Python 3.11, 3.12 or 3.13."
        fi
        ;;
    Linux)
        if ((major < 2 || (major == 2 && minor < 28))); then
            fail "torch needs glibc 2.28 or later, which this Linux lacks (Alpine has none)." \
                "Use a newer system, or a container such as Debian 12." "$without"
        fi
        ;;
    Windows | MINGW* | MSYS* | CYGWIN*)
        fail "vaultmem does not run on native Windows. Clone and run it inside WSL." "$without"
        ;;
    esac
}

has_moved() {
    [[ -e $setup_state/location ]] && ! file_holds "$setup_state/location" "$root"
}

# needs_new_venv KIND: pip cannot mend a half-unpacked first install, nor the absolute paths in the tools of a
# developer's venv that has moved. Nor does it make a full install light.
needs_new_venv() {
    [[ $1 == light && ! -e $setup_state/is-light ]] && return 0
    [[ -e $setup_state/unfinished ]] && return 0
    has_moved && [[ -e $venv/bin/pytest ]] && return 0
    ! is_recent_python "$venv/bin/python"
}

pip_install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Elsewhere, torch's ordinary wheel has no CUDA, or has a GPU to use it.
is_linux_without_gpu() {
    [[ $(uname) == Linux && ! -e /dev/nvidiactl ]] && ! nvidia-smi -L &>/dev/null
}

# Whether pip's settings files or variables say where packages come from.
has_own_packages() {
    local named='\.(index-url|extra-index-url|pypi-url|find-links|no-index)='
    [[ $("$venv/bin/python" -m pip config list) =~ $named ]]
}

# Only torch itself comes from PyTorch's index. What it depends on comes with the rest.
install_cpu_torch() {
    local version place="your own index or wheel folder" options=(--no-deps --retries 1)
    version=$(sed -n 's/^torch==\([^;]*\).*/\1/p' constraints.txt)
    compgen -G "$venv/lib/python*/site-packages/torch-${version}[+.]*dist-info" >/dev/null && return
    if ! has_own_packages; then
        place=$torch_cpu_index
        options+=(--index-url "$torch_cpu_index")
    fi
    echo "There is no NVIDIA GPU, so looking for torch's CPU build in $place."
    pip_install "${options[@]}" "torch==$version+cpu" 2>"$setup_state/torch.log" && return
    echo "It could not be had: $setup_state/torch.log says why. Taking the ordinary build, whose CUDA libraries" \
        "make about 3 GB to download and over 5 GB on disk. To avoid that, press Ctrl-C and see docs/install.md."
}

# install_packages KIND
install_packages() {
    local extras=ingest,server,postgres
    if [[ $1 == light ]]; then
        "$venv/bin/python" scripts/requirements.py light >"$setup_state/light.txt" || return
        "$venv/bin/python" -m pip uninstall --quiet --yes setuptools 2>/dev/null # 7 MB that Python 3.11 adds.
        pip_install --no-compile --no-warn-conflicts -r "$setup_state/light.txt" && pip_install --no-deps --editable .
        return
    fi
    [[ $1 == dev ]] && extras+=,dev
    is_linux_without_gpu && install_cpu_torch
    pip_install -c constraints.txt --editable ".[$extras]"
}

suggest_link() {
    command -v vaultmem >/dev/null && return
    echo "To run it as \`vaultmem\`, link it:"
    printf '    mkdir -p ~/.local/bin && ln -sf %q ~/.local/bin/vaultmem\n' "$root/scripts/run"
    [[ :$PATH: == *":${HOME:-}/.local/bin:"* ]] || echo "Then add ~/.local/bin to your PATH."
}

# `set -e` does not hold in here, as the caller tests the result, so each step is checked.
set_up() {
    local python
    python=$(find_python) || exit
    check_platform "$python" "$1"
    mkdir -p "$setup_state" || fail "cannot write to $venv."

    # macOS has no flock command. The lock belongs to the descriptor, so it outlives this Python,
    # and the system frees it however the set-up ends.
    exec 9>"$setup_state/lock"
    "$python" -I -c '
import fcntl
try:
    fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("Waiting for another set-up to finish.", flush=True)
    fcntl.flock(9, fcntl.LOCK_EX)
' || fail "cannot lock $setup_state/lock."
    is_set_up "$1" && return

    echo "Setting up $venv. The first time takes a few minutes."
    cd "$root" || exit
    rm -f "$setup_state/light" "$setup_state/run" "$setup_state/dev"
    if needs_new_venv "$1"; then
        touch "$setup_state/unfinished"
        rm -rf "${venv:?}"/*
        "$python" -m venv "$venv" || fail "$python cannot make a venv. On Debian or Ubuntu, install python3-venv."
    elif has_moved; then
        # Its packages stay. Their commands name the old place, and pip writes ours anew.
        find "$venv/bin" -type f ! -name 'python*' -delete
    fi
    rm -f "$setup_state/is-light"
    [[ $1 == light ]] && touch "$setup_state/is-light"
    install_packages "$1" || fail "the install failed, as shown above. Run the same command to try again."
    file_holds "$setup_state/location" "$root" || suggest_link

    # Stamped last, so that an interrupted set-up is done again. A dev install serves `run` too.
    printf %s "$root" >"$setup_state/location"
    rm -f "$setup_state/unfinished"
    printf %s "$wanted_stamp" | tee "$setup_state/${1/dev/run}" >"$setup_state/$1"
}
