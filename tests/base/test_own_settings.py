"""The machine's settings that hold for one vault alone."""

import pytest

import vaultmem
from tests.support import put, run_json
from vaultmem.base.settings.editing import show_settings, store_setting
from vaultmem.base.settings.loading import load_machine_settings, own_file


@pytest.mark.slow
def test_a_vaults_own_key_holds_at_once_and_for_it_alone(vault, root, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_CHAT_KEY", "shared")
    other = vaultmem.init_vault(tmp_path / "other").path
    run_json("config", "set", "chat.key", "-", "--this-vault", stdin="own\n")
    assert vault.machine_settings.chat.key == "own"
    assert load_machine_settings(tmp_path / other).chat.key == "shared"
    assert own_file(root).stat().st_mode & 0o777 == 0o600
    shown = {each.key: (each.value, each.origin) for each in show_settings(root).settings}
    assert shown["chat.key"] == ("(hidden)", str(own_file(root)))
    store_setting(root, "chat.key", "", this_vault=True)
    assert vault.machine_settings.chat.key == "shared"


def test_the_machines_key_and_command_do_not_serve_a_vaults_own_address(root):
    for key, value in (("chat.key", "shared"), ("chat.command", "llm"), ("chat.timeout", "7")):
        store_setting(root, key, value)
    store_setting(root, "chat.url", "https://own.example/v1", this_vault=True)
    chat = load_machine_settings(root).chat
    assert (chat.url, chat.key, chat.command, chat.timeout) == ("https://own.example/v1", "", "", 7)


def test_no_chat_model_arrives_by_git(vault, root):
    put(root, {"vaultmem.toml": '[chat]\nurl = "https://pulled.example"\n'})
    assert not vault.machine_settings.chat.is_set


def test_a_setting_of_the_whole_machine_is_refused(root):
    with pytest.raises(vaultmem.InvalidInput, match="whole machine"):
        store_setting(root, "server.threads", "2", this_vault=True)
