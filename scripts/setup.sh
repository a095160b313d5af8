# Sourced by the other scripts, with $root set to the checkout. Written for bash 3.2, which macOS ships.
# shellcheck shell=bash disable=SC2154

venv=$root/.venv
setup_state=$venv/.setup

# ensure_venv run|dev: bring .venv up to date. It prints to stderr only, and never reads stdin.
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

# check_platform PYTHON: stop before a long install that cannot work, because torch or onnxruntime has no wheel.
check_platform() {
    local description system processor python_minor version major minor
    local without="To read and edit a vault, Obsidian and git are enough."
    description=$(describe_platform "$1") || fail "$1 cannot tell which system this is. Set PYTHON to another Python."
    read -r system processor python_minor version <<<"$description"
    IFS=. read -r major minor _ <<<"$version"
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

# pip cannot mend a half-unpacked first install, nor the absolute paths in a venv that has moved.
needs_new_venv() {
    [[ -e $setup_state/unfinished ]] && return 0
    [[ -e $setup_state/location ]] && ! file_holds "$setup_state/location" "$root" && return 0
    ! is_recent_python "$venv/bin/python"
}

# `set -e` does not hold in here, as the caller tests the result, so each step is checked.
set_up() {
    local python install extras=ingest,server,postgres
    python=$(find_python) || exit
    check_platform "$python"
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

    echo "Setting up $venv. The first time takes a few minutes, and up to several GB for torch."
    cd "$root" || exit
    rm -f "$setup_state/run" "$setup_state/dev"
    if needs_new_venv; then
        touch "$setup_state/unfinished"
        rm -rf "${venv:?}"/*
        "$python" -m venv "$venv" || fail "$python cannot make a venv. On Debian or Ubuntu, install python3-venv."
    fi
    [[ $1 == dev ]] && extras+=,dev
    install=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
    "${install[@]}" -c constraints.txt --editable ".[$extras]" ||
        fail "the install failed, as shown above. Run the same command to try again."

    # Stamped last, so that an interrupted set-up is done again. A dev install serves `run` too.
    printf %s "$root" >"$setup_state/location"
    rm -f "$setup_state/unfinished"
    printf %s "$wanted_stamp" | tee "$setup_state/run" >"$setup_state/$1"
}
