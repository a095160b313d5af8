"""The daily backups, and what `doctor` says of them."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from vaultmem import Refused
from vaultmem.base.settings.editing import store_setting
from vaultmem.server.tokens import Tokens

pytestmark = pytest.mark.slow


def checks(vault):
    return [(check.state, check.detail, check.fix) for check in vault.doctor().checks if check.name == "backups"]


def test_the_days_backup_is_renewed_only_after_a_forgetting_or_a_change_of_tokens(shop, root):
    first = shop.daily_backups.make_if_due()
    shop.person("bo").facts.set("Likes rye.")
    assert shop.daily_backups.make_if_due() is None
    shop.person("ana").forget()
    assert shop.daily_backups.make_if_due().path == first.path
    Tokens(root).add("bot", None, None, read_only=False)
    assert shop.daily_backups.make_if_due()


def test_a_new_day_gets_a_backup_and_the_old_ones_go(shop, root, file):
    store_setting(root, "backup.folder", str(file.parent))
    today = Path(shop.daily_backups.make_if_due().path)
    assert today.is_relative_to(file.parent)
    days = [datetime.now(UTC).date() - timedelta(days=age) for age in (12, 14)]
    kept, old = (today.with_name(f"{day}{today.name[10:]}") for day in days)
    today.rename(kept)
    old.touch()
    assert shop.daily_backups.make_if_due()
    assert (kept.exists(), old.exists()) == (True, False)


def test_doctor_fails_when_backups_stop(shop, root):
    assert checks(shop) == []
    made = shop.daily_backups.make_if_due().path
    assert checks(shop)[0][0] == "ok"
    os.utime(made, (time.time() - 2 * 86_400,) * 2)
    assert checks(shop)[0][0] == "fail"
    store_setting(root, "backup.days", "0", this_vault=True)
    assert checks(shop) == []


def test_doctor_tells_why_a_backup_failed(shop, root):
    store_setting(root, "backup.folder", str(root / "backups"))
    with pytest.raises(Refused):
        shop.daily_backups.make_if_due()
    ((state, _, fix),) = checks(shop)
    assert (state, "Set backup.folder" in fix) == ("fail", True)
    assert not (root / "backups").exists()
