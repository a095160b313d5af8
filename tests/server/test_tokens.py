"""Tokens that expire, and rotation."""

import json
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest

from tests.hooking import KEYWORDS_ONLY
from tests.support import put, run, run_json
from vaultmem import InvalidInput
from vaultmem.base.machine_files import changing_tokens, tokens_file
from vaultmem.server.tokens import Tokens


def in_days(days):
    return (datetime.now(UTC).date() + timedelta(days=days)).isoformat()


@pytest.mark.slow
def test_an_expired_token_opens_nothing_and_its_successor_lasts_as_long(root, vault):
    put(root, KEYWORDS_ONLY)
    tokens, old = Tokens(root), run_json("token", "add", "bot", "--scope", "people", "--read-only", "--days", "90")
    assert tokens.grant_for(old["token"])
    with changing_tokens(tokens_file(root)) as stored:
        next(iter(stored.values())).update(created=in_days(-91), expires=in_days(-1))
    assert tokens.grant_for(old["token"]) is None
    assert "expired" in run("token", "list").stdout
    assert [check.state for check in vault.doctor().checks if check.name == "tokens"] == ["warn"]
    new = tokens.grant_for(run_json("token", "rotate", "bot")["token"])
    assert (new.name, new.scopes, new.read_only) == ("bot", ["people"], True)
    assert datetime.fromisoformat(new.expires) - datetime.fromisoformat(new.created) == timedelta(days=90)


def test_rotation_ends_the_old_token_unless_it_is_refused(root):
    tokens = Tokens(root)
    old = tokens.add("bot", None, None, read_only=False).token
    with pytest.raises(InvalidInput, match="--days"):
        tokens.rotate("bot", days=0)
    assert tokens.grant_for(old)
    new = tokens.rotate("bot").token
    assert (tokens.grant_for(old), tokens.grant_for(new).expires, len(tokens.list().tokens)) == (None, None, 1)


def test_a_token_of_the_first_release_never_expires(root):
    grant = {"name": "bot", "operator": "bot", "scopes": ["team"], "read_only": False, "created": "2020-01-01"}
    put(tokens_file(root).parent, {tokens_file(root).name: json.dumps({sha256(b"vmt_old").hexdigest(): grant})})
    assert Tokens(root).grant_for("vmt_old").name == "bot"
