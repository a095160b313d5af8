# What the end-to-end tests need beyond Python. Without it they skip with a notice; with CI set, they fail.

apt_install() {
    local sudo=
    [[ $EUID == 0 ]] || sudo=sudo
    $sudo apt-get update -qq
    DEBIAN_FRONTEND=noninteractive $sudo apt-get install -y -qq --no-install-recommends "$@"
}

# install_client PROGRAM PACKAGE VERSION
install_client() {
    local folder=$venv/$1
    grep -qs "\"version\": \"$3\"" "$folder/node_modules/$2/package.json" && return
    command -v npm >/dev/null || apt_install npm
    npm install --silent --prefix "$folder" "$2@$3"
}

# Gemini CLI needs Node.js 20 or later.
install_clients() {
    install_client claude @anthropic-ai/claude-code 2.1.358
    install_client codex @openai/codex 0.177.3
    install_client gemini @google/gemini-cli 0.72.0
    install_client opencode opencode-ai 1.19.5
    install_client copilot @github/copilot 1.0.102
}

# It pins its dependencies, so it has a venv of its own. It needs Python 3.11 to 3.13.
install_hermes() {
    local folder=$venv/hermes version=0.19.0
    compgen -G "$folder/lib/python*/site-packages/hermes_agent-$version.dist-info" >/dev/null && return
    "$venv/bin/python" -m venv --clear "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "hermes-agent==$version"
}

# For the tests of sync. The C compiler builds their stand-in for a disk that ignores case.
install_git_tools() {
    command -v git-lfs >/dev/null || apt_install git-lfs
    command -v git-crypt >/dev/null || apt_install git-crypt
    command -v ssh-keygen >/dev/null || apt_install openssh-client
    command -v cc >/dev/null || apt_install gcc libc6-dev
    if [[ ! -x $venv/git/bin/git ]]; then
        command -v micromamba >/dev/null || fail "micromamba is needed to install a git that has reftable."
        micromamba create --quiet --yes --prefix "$venv/git" --channel conda-forge 'git>=2.45'
    fi
}

install_openssl() {
    command -v openssl >/dev/null || apt_install openssl
}

# Debian's build, unpacked and not installed, since its package would start a service.
install_caddy() {
    local folder=$venv/caddy sudo=
    [[ -x $folder/usr/bin/caddy ]] && return
    [[ $EUID == 0 ]] || sudo=sudo
    $sudo apt-get update -qq
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq caddy && dpkg-deb --extract caddy_*.deb . && rm caddy_*.deb)
}

install_chromium() {
    command -v chromium >/dev/null || apt_install chromium fonts-dejavu-core
}

install_python_docs() {
    compgen -G '/usr/share/doc/python3*/html/tutorial/index.html' >/dev/null || apt_install python3-doc
}

# On a socket in a folder of its own, until the calling script exits. It sets TEST_POSTGRES, unless that is set.
start_postgres() {
    [[ -n ${TEST_POSTGRES:-} ]] && return
    # Not in the checkout: PostgreSQL does not run as root, and another user may not be let in there.
    local programs=/tmp/vaultmem-postgres-$EUID
    if [[ ! -f $programs/installed ]]; then
        command -v micromamba >/dev/null || fail "micromamba is needed to install PostgreSQL. Or set TEST_POSTGRES to a database with pgvector."
        rm -rf "$programs"
        micromamba create --quiet --yes --prefix "$programs" --channel conda-forge postgresql 'pgvector>=0.8'
        touch "$programs/installed"
    fi
    postgres_data=$(mktemp -d /tmp/vaultmem-postgres.XXXXXX)
    pg_ctl=("$programs/bin/pg_ctl" --silent --pgdata "$postgres_data/data")
    if [[ $EUID == 0 ]]; then
        chown nobody "$postgres_data"
        pg_ctl=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "${pg_ctl[@]}")
    fi
    trap 'cd /; "${pg_ctl[@]}" stop --mode immediate; rm -rf "$postgres_data"' EXIT
    (
        cd /
        "${pg_ctl[@]}" init --options "--auth=trust --username=postgres --encoding=UTF8 --locale=C --no-sync"
        "${pg_ctl[@]}" start --log "$postgres_data/log" --options "-c listen_addresses= -k $postgres_data -c fsync=off"
    )
    export TEST_POSTGRES="host=$postgres_data user=postgres"
}
