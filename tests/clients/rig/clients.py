"""How each client is pointed at the scripted model, with its telemetry and its update checks switched off."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tomlkit
import yaml

from tests.clients.rig import model
from tests.support import PROJECT, put, require


@dataclass
class Run:
    output: str
    requests: list[dict]
    """All that the model was sent, oldest first."""

    def texts(self):
        """Each request as one string. Those that offer no tool, such as one for a title, are left out."""
        return [json.dumps(request, ensure_ascii=False) for request in self.requests if request.get("tools")]

    def first_request(self):
        return self.texts()[0]


def program(name):
    path = PROJECT / ".venv" / name / ("bin" if name == "hermes" else "node_modules/.bin") / name
    require(path.exists(), name)
    return str(path)


def run_client(name, home, folder, prompt, *, calls=(), reply="Done.", options=(), env=None, until=""):
    """Send one prompt. `calls` are the tools that the model calls first, each as (end of its name, arguments).

    ("await", TEXT) holds back the reply until a sub-agent has been sent that text.
    With `until`, a glob, the model goes on serving what the client left running until there is such a file.
    """
    arguments, variables = LAUNCHERS[name](home, folder)
    variables |= env or {}
    (home / "tmp").mkdir(exist_ok=True)
    job = {
        "command": [program(name), *arguments[:-1], *options, *arguments[-1:], prompt],
        "env": {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home / "tmp"), **variables},
        "folder": str(folder),
        "calls": calls,
        "reply": reply,
        "timeout": 180,
        "until": until,
        "outer_namespace": os.readlink("/proc/self/ns/net"),
    }
    isolated = [
        "unshare",
        "--net",
        *(["--map-root-user"] if os.geteuid() else []),
        sys.executable,
        "-I",
        model.__file__,
    ]
    done = subprocess.run(isolated, input=json.dumps(job), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["status"] == 0, result["output"]
    return Run(result["output"], result["requests"])


def _claude(home, folder):
    return ["--print", "--"], {
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "ANTHROPIC_BASE_URL": model.URL,
        "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",  # Or our tools are only named, and not offered.
        "MCP_CONNECTION_NONBLOCKING": "0",
    }


def _codex(home, folder):
    file = home / ".codex/config.toml"
    settings = tomlkit.parse(file.read_text() if file.exists() else "").unwrap() | {
        "model": "scripted",
        "model_provider": "scripted",
        "check_for_update_on_startup": False,
        "mcp_optional_startup_grace_ms": 60_000,  # Or its first request offers no tool of ours.
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "features": {"plugins": False, "apps": False},
        "model_providers": {"scripted": {"name": "scripted", "base_url": f"{model.URL}/v1", "wire_api": "responses"}},
        "projects": {str(folder): {"trust_level": "trusted"}},
    }
    put(file.parent, {file.name: tomlkit.dumps(settings)})
    return ["exec", "--"], {}


def _gemini(home, folder):
    file = home / ".gemini/settings.json"
    settings = _json_in(file) | {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": _json_in(file).get("tools", {}) | {"useRipgrep": False},
    }
    put(file.parent, {file.name: json.dumps(settings)})
    variables = {"GOOGLE_GEMINI_BASE_URL": model.URL, "GEMINI_API_KEY": "made-up", "GEMINI_CLI_NO_RELAUNCH": "true"}
    return ["--model", "gemini-2.5-flash", "--prompt"], variables | {"GEMINI_CLI_TRUST_WORKSPACE": "true"}


def _opencode(home, folder):
    options = {"baseURL": f"{model.URL}/v1", "apiKey": "made-up"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    settings = {"model": "scripted/m", "provider": {"scripted": provider}, "autoupdate": False, "share": "disabled"}
    switched_off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in switched_off}
    return ["run", "--"], variables | {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "npm_config_offline": "true",
        "PWD": str(folder),
    }


def _copilot(home, folder):
    put(home, {".copilot/config.json": json.dumps({"trustedFolders": [str(folder)], "autoUpdate": False})})
    variables = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{model.URL}/v1", "COPILOT_MODEL": "scripted"}
    # It hides its provider from its hooks. A Copilot CLI that one of them starts gets it here, in place of a login.
    script = f'#!/bin/sh\nexec env {shlex.join(map("=".join, variables.items()))} {program("copilot")} "$@"\n'
    (put(home / "bin", {"copilot": script}) / "copilot").chmod(0o755)
    unpacked = {"COPILOT_PKG_CACHE_HOME": str(home.parent / "copilot")}  # Once for all tests.
    return ["--no-auto-update", "--prompt"], variables | unpacked


def _hermes(home, folder):
    file = home / ".hermes/config.yaml"
    scripted = {"provider": "custom", "base_url": f"{model.URL}/v1", "default": "scripted", "context_length": 128_000}
    settings = yaml.safe_load(file.read_text()) | {"model": scripted, "security": {"tirith_enabled": False}}
    put(file.parent, {file.name: yaml.safe_dump(settings)})
    return ["chat", "--quiet", "--toolsets", "memory", "--query"], {"OPENAI_API_KEY": "made-up"}


def _json_in(file: Path):
    return json.loads(file.read_text()) if file.exists() else {}


LAUNCHERS = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
    "hermes": _hermes,
}
