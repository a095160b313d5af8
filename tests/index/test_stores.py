"""One suite for both vector stores, then what only a shared one can do."""

import os
import shutil
import uuid

import numpy as np
import pytest

import vaultmem
from tests.models.endpoint_server import EndpointServer, vector_of
from tests.searching import AT_ENDPOINT, cached, opened
from tests.support import git, paths, put, require, run_json, second_clone
from vaultmem.base.search_results import STILL_BUILDING
from vaultmem.base.settings.schema import VectorSettings
from vaultmem.index.vectors.stores import schema_of

NOTES = {f"n{number}.md": f"note {number}" for number in range(30)}


@pytest.fixture
def postgres(monkeypatch):
    require(os.environ.get("TEST_POSTGRES"), "PostgreSQL with pgvector (TEST_POSTGRES)")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    url = psycopg.conninfo.make_conninfo(os.environ["TEST_POSTGRES"], dbname=name)
    with psycopg.connect(os.environ["TEST_POSTGRES"], autocommit=True) as server:
        server.execute(f"create database {name}")
        monkeypatch.setenv("VAULTMEM_VECTORS_POSTGRES", url)
        with psycopg.connect(url, autocommit=True) as database:
            yield database
        server.execute(f"drop database {name} with (force)")


def table_in(database):
    sql = "select format('%I.%I', schemaname, tablename) from pg_tables where tablename like 'vaultmem%'"
    return database.execute(sql).fetchone()[0]


class Postgres:
    def __init__(self, database):
        self.database = database

    def count(self):
        return self.database.execute(f"select count(*) from {table_in(self.database)} where key <> 0").fetchone()[0]

    def drop(self):
        self.database.execute(f"drop table {table_in(self.database)}")


class Sqlite:
    def count(self):
        import apsw

        return sum(
            apsw.Connection(str(file)).execute("select count(*) from keys").get for file in cached("embeddings/*/*.db")
        )

    def drop(self):
        shutil.rmtree(*cached("embeddings"))


@pytest.fixture(params=["sqlite-vec", "pgvector"])
def store(request, endpoint):
    return Postgres(request.getfixturevalue("postgres")) if request.param == "pgvector" else Sqlite()


def by_meaning(vault, query, **options):
    result = vault.search(query, mode="vector", **options)
    assert result.mode == "vector", result.warnings
    return paths(result)


def test_the_nearest_are_the_true_nearest(store, tmp_path):
    with opened(tmp_path, NOTES | AT_ENDPOINT) as vault:
        cosines = {
            path: np.dot(vector_of(f"{path[:-3]}\n{text}", 64), vector_of("query", 64))
            / np.linalg.norm(vector_of(f"{path[:-3]}\n{text}", 64))
            for path, text in NOTES.items()
        }
        assert by_meaning(vault, "query") == sorted(cosines, key=cosines.get, reverse=True)[:10]


@pytest.mark.slow
def test_a_narrow_filter_returns_all_its_matches(store, tmp_path):
    many = {"many.md": "".join(f"# h{number}\nfiller {number}\n" for number in range(1500))}
    with opened(tmp_path, many | {f"few/{name}.md": name for name in "abc"} | AT_ENDPOINT) as vault:
        vault.index()
        assert sorted(by_meaning(vault, "filler", folder="few")) == ["few/a.md", "few/b.md", "few/c.md"]
        assert len(by_meaning(vault, "filler", limit=1000)) == 1000


def test_it_is_derived_and_embeds_nothing_twice(store, tmp_path):
    with opened(tmp_path, NOTES | AT_ENDPOINT) as vault:
        assert vault.index().embedded == 30
        assert vault.index(rebuild=True).embedded == 0
        before = by_meaning(vault, "query")
        store.drop()
        assert by_meaning(vault, "query") == before
        assert store.count() == 30


def test_forgetting_reaches_it(store, root):
    with opened(root, AT_ENDPOINT) as vault:
        vault.person("p").facts.set("Plays the xylophone.")
        before = vault.index().passages
        vault.person("p").forget()
        vault.search("anything", mode="keyword")
        assert store.count() == before - 1


@pytest.fixture
def widened(store, endpoint, tmp_path):
    """A vault whose endpoint has gone over to a wider model under the same name."""
    notes = NOTES | {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "scripted"'}
    with opened(tmp_path, notes) as vault:
        vault.index()
    endpoint.width = 96
    with vaultmem.open_vault(tmp_path) as vault:
        yield vault


def test_after_a_change_of_width_search_says_keyword_and_why(widened):
    result = widened.search("note")
    assert result.mode == "keyword"
    assert "now gives 96 dimensions" in result.warnings[0]


def test_vectors_of_another_width_are_not_stored(widened, store):
    put(widened.path, {"new.md": "new"})
    assert widened.index().failed
    assert store.count() == 30


def test_doctor_mends_a_change_of_width(widened):
    widened.doctor(fix=True)
    assert widened.search("note").mode == "hybrid"


@pytest.fixture
def guest(postgres):
    """The address for a role that owns nothing, and may read, add and delete rows."""
    name = f"guest_{uuid.uuid4().hex}"
    postgres.execute(f"create role {name} login")
    postgres.execute(f"alter default privileges grant select, insert, delete on tables to {name}")
    postgres.execute(f"alter default privileges grant usage on schemas to {name}")
    yield f"{os.environ['VAULTMEM_VECTORS_POSTGRES']} user={name}"
    postgres.execute(f"drop owned by {name}; drop role {name}")


def test_a_sweep_by_a_role_that_does_not_own_the_table_reaches_other_clones(guest, endpoint, root, monkeypatch):
    with opened(root, AT_ENDPOINT) as owner:
        owner.person("p").facts.set("Plays the xylophone.")
        owner.person("q").facts.set("Plays the tuba.")
    clone = second_clone(root)
    with vaultmem.open_vault(root) as owner:
        put(root, {"ahead.md": "Only here."})
        owner.index()
        monkeypatch.setenv("VAULTMEM_VECTORS_POSTGRES", guest)
        with vaultmem.open_vault(clone) as other:
            for person in "pq":
                other.person(person).forget()
                assert other.index().warnings == ()
                assert "ahead.md" in by_meaning(owner, "only here")


def test_a_clone_that_has_not_read_everything_yet_erases_nothing(postgres, endpoint, root, monkeypatch):
    with opened(root, NOTES | AT_ENDPOINT) as vault:
        vault.forget(vault.log.add("Oops.").id)
        clone = second_clone(root)
        vault.index()
        monkeypatch.setattr("vaultmem.index.pacing._ALWAYS_READ", 1)
        monkeypatch.setattr("vaultmem.index.pacing._STRETCH", 1)
        with vaultmem.open_vault(clone) as other, other._runtime.hurried():
            assert STILL_BUILDING in other.search("note").warnings
        assert vault.index().embedded == 0


def test_a_second_clone_embeds_nothing_and_gets_only_its_own_passages(postgres, endpoint, root):
    clone = second_clone(put(root, NOTES | AT_ENDPOINT))
    with vaultmem.open_vault(root) as vault, vaultmem.open_vault(clone) as other:
        vault.index()
        endpoint.requests.clear()
        assert other.index().embedded == 0
        assert endpoint.requests == []
        assert cached("embeddings/*/*.db") == []
        put(root, {"ahead.md": "".join(f"# h{number}\nahead {number}\n" for number in range(400))})
        (other.path / "n0.md").unlink()
        vault.index(), other.index(rebuild=True)
        own = by_meaning(other, "ahead", limit=100)
        assert {path for path in own if path[0] in "an"} == NOTES.keys() - {"n0.md"}
        assert vault.index().embedded == 0
    assert "hnsw" in str(
        postgres.execute("select indexdef from pg_indexes where tablename like 'vaultmem%'").fetchall()
    )


def test_forgetting_in_one_vault_spares_a_copy_that_has_no_remote_in_common(postgres, endpoint, root):
    put(root, NOTES | AT_ENDPOINT)
    git(root, "add", "-A"), git(root, "commit", "-qm", "Start from a template")
    copy = shutil.copytree(root, root.parent / "elsewhere" / root.name)
    with opened(root, {"only-here.md": "walrus"}) as first:
        first.index()
        put(copy, {"vaultmem.toml": f'{AT_ENDPOINT["vaultmem.toml"]}[vectors]\nschema = "{schema(root)}"'})
        with vaultmem.open_vault(copy) as second:
            second.person("p").facts.set("Plays the xylophone.")
            assert second.index().embedded > len(NOTES)
            second.person("p").forget()
            second.index()
        assert first.index().embedded == 0
    used = postgres.execute("select schemaname from pg_tables where tablename like 'vaultmem%'").fetchall()
    assert sorted(used) == sorted([(schema(root),), (schema(copy),)])


def test_forgetting_reaches_the_schema_of_the_remotes_earlier_name(postgres, endpoint, root):
    git(root, "remote", "add", "origin", "git@forge.example:team/old.git")
    with opened(root, NOTES | AT_ENDPOINT) as vault:
        before = vault.index().embedded
        vault.person("p").facts.set("Plays the xylophone.")
        assert vault.index().embedded == 1
    old_table = table_in(postgres)
    git(root, "remote", "set-url", "origin", "git@forge.example:team/new.git")
    with vaultmem.open_vault(root) as vault:
        vault.index()
        vault.person("p").forget()
        vault.index()
    assert postgres.execute(f"select count(*) from {old_table} where key <> 0").fetchone() == (before,)


def schema(root):
    return schema_of(root, VectorSettings(postgres="unused"))


@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [
        ("git@forge.example:team/vault.git", "https://ana:secret@forge.example/team/vault", True),
        ("ana@box.example:/srv/vault.git", "bo@box.example:/srv/vault.git", True),
        ("git@forge.example:bakery/vault.git", "git@forge.example:dentist/vault.git", False),
        ("ana@box.example:vault.git", "bo@box.example:vault.git", False),
    ],
)
def test_the_schema_follows_from_the_remote(tmp_path, one, other, is_shared):
    for name, url in (("one", one), ("other", other)):
        git(tmp_path, "init", "-q", name)
        git(tmp_path / name, "remote", "add", "origin", url)
    assert (schema(tmp_path / "one") == schema(tmp_path / "other")) == is_shared


def test_two_vaults_in_one_repository_have_two_schemas(root):
    assert schema(put(root / "a", NOTES)) != schema(put(root / "b", NOTES))


def test_one_path_on_two_machines_has_two_schemas(root, monkeypatch):
    here = schema(root)
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(["", "another-machine", "", "", ""]))
    assert schema(root) != here


def test_a_role_may_use_a_schema_that_was_made_for_it(postgres, guest, endpoint, tmp_path, monkeypatch):
    postgres.execute(f'create extension vector; create schema "Our-Team" authorization {guest.rpartition("=")[2]}')
    monkeypatch.setenv("VAULTMEM_VECTORS_POSTGRES", guest)
    monkeypatch.setenv("VAULTMEM_VECTORS_SCHEMA", "Our-Team")
    with opened(tmp_path, NOTES | AT_ENDPOINT) as vault:
        assert vault.index().embedded == 30
    assert table_in(postgres).startswith('"Our-Team".')


@pytest.mark.parametrize("name", ['a"b', "a%s", "a" * 64])
def test_a_schema_with_an_odd_name_is_refused(endpoint, tmp_path, monkeypatch, name):
    monkeypatch.setenv("VAULTMEM_VECTORS_POSTGRES", f"host={tmp_path}")
    monkeypatch.setenv("VAULTMEM_VECTORS_SCHEMA", name)
    with opened(tmp_path, NOTES | AT_ENDPOINT) as vault:
        result = vault.search("note")
    assert result.mode == "keyword"
    assert "vectors.schema cannot be" in result.warnings[0]


@pytest.mark.parametrize(("width", "mode"), [(3072, "hybrid"), (4096, "keyword")])
def test_a_width_that_hnsw_cannot_index_is_refused_with_the_cure(postgres, tmp_path, monkeypatch, width, mode):
    with EndpointServer(width=width) as server:
        monkeypatch.setenv("VAULTMEM_EMBEDDING_URL", server.url)
        with opened(tmp_path, {"a.md": "a", "vaultmem.toml": '[model]\nprovider = "openai"\nname = "wide"'}) as vault:
            result = vault.search("a")
    assert result.mode == mode
    assert ("model.dimensions" in str(result.warnings)) == (mode == "keyword")
    assert paths(result) == ["a.md"]


def test_a_restart_is_survived(postgres, endpoint, tmp_path):
    with opened(tmp_path, NOTES | AT_ENDPOINT) as vault:
        before = by_meaning(vault, "query")
        others = "datname = current_database() and pid <> pg_backend_pid()"
        postgres.execute(f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where {others}")
        assert by_meaning(vault, "query") == before


@pytest.mark.slow
def test_with_the_database_down_search_says_keyword(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULTMEM_VECTORS_POSTGRES", f"host={tmp_path} password=hunter22")
    put(tmp_path, NOTES | AT_ENDPOINT)
    for command in (["search", "note"], ["status"]):
        result = run_json(*command, "--vault", tmp_path)
        assert result["mode"] == "keyword"
        assert "vector database" in result["warnings"][0]
        assert "hunter22" not in str(result)
