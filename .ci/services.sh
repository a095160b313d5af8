# What the end-to-end tests need beyond Python. Without it they skip with a notice; with CI set, they fail.

CLAUDE_CODE_VERSION=2.1.358

apt_install() {
    local sudo=
    [[ $EUID == 0 ]] || sudo=sudo
    $sudo apt-get update -qq
    DEBIAN_FRONTEND=noninteractive $sudo apt-get install -y -qq --no-install-recommends "$@"
}

install_claude_code() {
    local folder=$venv/claude
    grep -qs "\"version\": \"$CLAUDE_CODE_VERSION\"" "$folder/node_modules/@anthropic-ai/claude-code/package.json" && return
    command -v npm >/dev/null || apt_install npm
    npm install --silent --prefix "$folder" "@anthropic-ai/claude-code@$CLAUDE_CODE_VERSION"
}
