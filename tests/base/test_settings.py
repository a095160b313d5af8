import platformdirs
import pytest

from tests.support import put
from vaultmem.base.errors import InvalidInput, InvalidSettings, NotFound, Refused
from vaultmem.base.places import cache_dir, config_dir
from vaultmem.base.settings import loading
from vaultmem.base.settings.editing import show_settings, store_setting


def shown(root):
    return {setting.key: (setting.value, setting.origin) for setting in show_settings(root).settings}


def test_the_vault_is_found_by_name_variable_place_then_setting(tmp_path, monkeypatch):
    put(tmp_path, {f"{name}/vaultmem.toml": "" for name in ("given", "variable", "project/vault", "saved")})
    with pytest.raises(NotFound, match="--vault"):
        loading.find_vault()
    store_setting(None, "vault", str(tmp_path / "saved"))
    assert loading.find_vault() == tmp_path / "saved"
    for here in (tmp_path / "project", put(tmp_path / "project/vault/deep", {})):
        monkeypatch.chdir(here)
        assert loading.find_vault() == tmp_path / "project/vault"
    monkeypatch.setenv("VAULTMEM_VAULT", str(tmp_path / "variable"))
    assert loading.find_vault() == tmp_path / "variable"
    assert loading.find_vault(tmp_path / "given") == tmp_path / "given"


@pytest.fixture
def edited(tmp_path):
    """A vault with a settings file that a person wrote, after `config set` of three settings."""
    put(tmp_path, {"vaultmem.toml": '# Ours.\n[model]\nname = "some/model"\n'.encode("utf-8-sig")})
    for key, text in {"model.dimensions": "64", "exclude": "a/, b*", "embedding.key": "s3cret"}.items():
        store_setting(tmp_path, key, text)
    return tmp_path


def test_each_setting_shows_its_origin(edited, monkeypatch):
    monkeypatch.setenv("VAULTMEM_EMBEDDING_BATCH", "8")
    settings = shown(edited)
    assert settings["model.name"] == ("some/model", "vaultmem.toml")
    assert settings["model.dimensions"] == (64, "vaultmem.toml")
    assert settings["exclude"] == (("a/", "b*"), "vaultmem.toml")
    assert settings["embedding.key"] == ("(hidden)", str(loading.machine_file()))
    assert settings["embedding.batch"] == (8, "VAULTMEM_EMBEDDING_BATCH")
    assert settings["timezone"] == ("", "default")


def test_only_its_owner_can_read_the_machines_file(edited):
    assert loading.machine_file().stat().st_mode & 0o777 == 0o600


def test_an_edit_keeps_the_files_comments(edited):
    assert (edited / "vaultmem.toml").read_text().startswith("# Ours.\n")


def test_an_empty_value_resets_a_setting(edited):
    store_setting(edited, "exclude", "")
    assert shown(edited)["exclude"][0] == ()


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("timezon", "UTC", "Did you mean timezone"),
        ("timezone", "Mars/Base", "no time zone"),
        ("model.dimensions", "many", "whole number"),
        ("model.dimensions", "9000", "from 0 to 8192"),
        ("thresholds.ask", "nan", "a number from 0 to 2"),
        ("budgets.recall", "true", "whole number"),
        ("exclude", "[1]", "list of texts"),
        ("model.provider", "other", "one of local, openai"),
        ("model.name", "caf\udce9", "not valid Unicode"),
        ("folders.people", "../out", "inside the vault"),
        ("folders.sites", "people/sites", "its own folder"),
    ],
)
def test_a_bad_value_changes_nothing(tmp_path, key, text, message):
    with pytest.raises((InvalidInput, InvalidSettings), match=message):
        store_setting(tmp_path, key, text)
    assert not list(tmp_path.iterdir())


def test_a_bad_value_in_a_file_is_named_with_its_cure(tmp_path):
    put(tmp_path, {"vaultmem.toml": "[budgets]\ncontext = 5"})
    with pytest.raises(
        InvalidSettings, match=r"vaultmem\.toml: budgets\.context must be .* from 1000 .*not 5\. Correct"
    ):
        loading.load_vault_settings(tmp_path)


def test_a_model_that_is_no_table_is_refused_with_the_cure(tmp_path):
    put(tmp_path, {"vaultmem.toml": 'model = "some/model"'})
    with pytest.raises(InvalidSettings, match=r"`name = 'some/model'` under \[model\]"):
        loading.load_vault_settings(tmp_path)


def test_the_machines_webhook_is_gone_and_the_warning_names_the_cure(machine, monkeypatch):
    put(machine, {"config/config.toml": '[handoffs]\nwebhook = "s3cret"'})
    monkeypatch.setenv("VAULTMEM_HANDOFFS_WEBHOOK", "s3cret")
    warnings = loading.machine_warnings()
    assert ["vaultmem site webhook" in warning for warning in warnings] == [True, True]
    assert "s3cret" not in str(warnings)


def test_a_vault_cannot_name_an_endpoint(tmp_path):
    put(tmp_path, {"vaultmem.toml": '[embedding]\nurl = "somewhere"'})
    assert "`embedding.url` is no setting" in loading.load_vault_settings(tmp_path)[1][0]
    assert shown(tmp_path)["embedding.url"] == ("", "default")


def test_a_name_that_starts_with_a_tilde_is_a_folder(machine):
    assert loading.find_vault(put(machine / "~notes", {"a.md": "a"}).name) == machine / "~notes"


def test_a_section_that_is_no_table_is_named(machine):
    put(machine, {"config/config.toml": "chat = 1"})
    with pytest.raises(InvalidSettings, match=r"must be a table, \[chat\]"):
        store_setting(None, "chat.model", "small")


def test_a_broken_file_is_not_written(tmp_path):
    with pytest.raises(InvalidSettings, match="line 1"):
        store_setting(put(tmp_path, {"vaultmem.toml": "a = = 1"}), "timezone", "UTC")


def test_a_file_of_a_newer_format_is_not_written(tmp_path):
    with pytest.raises(Refused, match="Upgrade"):
        store_setting(put(tmp_path, {"vaultmem.toml": "format = 2"}), "timezone", "UTC")


@pytest.mark.parametrize("base", ["", " ", "/data/mine"])
def test_the_default_folders_are_the_platforms_own(monkeypatch, base):
    for kind in ("CACHE", "CONFIG"):
        monkeypatch.delenv(f"VAULTMEM_{kind}_DIR")
        monkeypatch.setenv(f"XDG_{kind}_HOME", base)
    assert cache_dir() == platformdirs.user_cache_path("vaultmem")
    assert config_dir() == platformdirs.user_config_path("vaultmem")
