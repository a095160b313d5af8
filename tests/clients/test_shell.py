import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaultmem import Trigger
from vaultmem.clients.acts import COMMAND, fragments_to_meet
from vaultmem.clients.shell import Script

FORCE = "git push*--force*"
MATCHING = [
    *(
        (FORCE, command)
        for command in (
            "git push --force",
            "git  push origin main --force-with-lease",
            "git add . && git commit -m 'x' ; git push --force 2>&1 | tail -3",
            "sudo -u deploy GIT_TRACE=1 git push --force",
            "A=1 B='x y' env -u C /usr/bin/git push '--force'",
            "git -C ../shop --no-pager push --force",
            "git push 2>/dev/null --force",
            "git push \\\n  --force",
            "for r in a b; do (cd $r && git push --force); done",
            "echo $(git push --force)",
            "bash -lc 'cd x && git push --force'",
            'ssh -p 22 web "cd /srv; sudo git push --force"',
            "timeout -s KILL 30 nohup git push --force &",
            "echo origin | xargs -n 1 git push --force",
            "cat <<EOF > notes\nhello\nEOF\ngit push --force",
        )
    ),
    ("terraform apply", "terraform -chdir=prod apply -auto-approve"),
    ("kubectl delete *", "kubectl -n prod delete"),
    ("pip install*", "python3 -m pip install requests"),
    ("pytest", "uv run --with x pytest -q"),
    ("deploy.sh", "./scripts/deploy.sh prod"),
    ('psql*"DROP TABLE"*', 'psql -c "DROP TABLE users"'),
    ("*--no-verify*", "git commit --no-verify -m 'a b'"),
    ("git push -f", "git push origin main -f"),
    ("git push -f", "git push -uf origin x"),
    ("rm -rf", "rm -fr build"),
    ("rm -rf build", "rm -r -f build"),
    ("psql*DROP*", 'docker compose exec -T db psql -c "DROP TABLE users;"'),
    ("psql*DROP*", "psql app <<EOF\nDROP TABLE x;\nEOF"),
    ("psql*DROP*", 'psql app <<< "DROP TABLE x"'),
    ("psql*DROP*", 'echo "DROP TABLE x;" | docker exec -i db psql app'),
    ("docker compose down*-v", "docker compose -f dev.yml down -v"),
    ("pytest", "docker compose run --rm -e A=1 api pytest"),
    ("pytest", "kubectl -n dev exec api -- pytest"),
    ("pip install", 'docker exec api sh -c "pip3 install x"'),
    ("prisma migrate reset", "pnpm --filter api prisma migrate reset"),
    ("rm -rf*", "find . -name x -exec rm -rf {} +"),
]


@pytest.mark.parametrize(("pattern", "command"), MATCHING)
def test_a_command_is_matched_wherever_it_runs_and_passes_no_first_look(pattern, command):
    assert Script(command, "/").matches(pattern)
    (fragments,) = fragments_to_meet([Trigger("", (), (pattern,))], COMMAND)
    assert all(fragment in command for fragment in fragments)


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        (FORCE, "git push origin main"),
        (FORCE, "git push; rm --force x"),
        (FORCE, "echo git push --force"),
        (FORCE, "git commit -m 'never git push --force'"),
        (FORCE, "grep -r 'git push --force' docs"),
        (FORCE, "ls # git push --force"),
        (FORCE, "cat > notes <<'EOF'\ngit push --force\nEOF"),
        (FORCE, "git commit -m \"$(cat <<'EOF'\ngit push --force\nEOF\n)\""),
        (FORCE, "git log --grep push --force"),
        (FORCE, "vaultmem lesson add x --command 'git push*--force*'"),
        ("git commit*--no-verify*", "git commit -m 'drop the --no-verify flag'"),
        ("git commit*--no-verify*", "git commit -m --no-verify"),
        ("*terraform destroy*", "echo terraform destroy"),
        ("*terraform destroy*", "gh pr create --body 'after terraform destroy'"),
        ("terraform", "command -v terraform"),
        ("npm run build", "npm run build:docs"),
        ("rm", "rmdir x"),
        ("rm", "pnpm rm lodash"),
        ("rm -rf", "rm -r build"),
        ("git push -f", "git push --follow-tags; ls -f"),
        ("terraform apply", "terraform apply --help"),
        ("psql*DROP*", "psql -c 'select 1' | grep DROP"),
    ],
)
def test_a_mention_or_another_command_is_not(pattern, command):
    assert not Script(command, "/").matches(pattern)


def test_the_files_that_a_command_reads_and_changes(tmp_path):
    (tmp_path / "src").mkdir()
    for name in "ab":
        (tmp_path / "src" / name).write_text("")
    script = Script("cd src && sed -n 1,9p a | tee -a c; sed -i s/x/y/ b; echo a >> ../d 2>&1; ls b", str(tmp_path))
    assert script.read == [f"{tmp_path}/src/a"]
    assert script.changed == [f"{tmp_path}/{name}" for name in ("src/c", "src/b", "d")]


@pytest.mark.parametrize(
    ("command", "is_touched"),
    [
        ("rm -r db", True),
        ("git rm db/1.sql", True),
        ("cp /tmp/1.sql db/", True),
        ("sed -i s/a/b/ */*.sql", True),
        ("cd db && grep -n x 1.sql", True),
        ("git diff | grep -v db/1.sql", False),
        ("(cd db && ls); echo hi > 1.sql", False),
        ("cd db; cd -; echo hi > 1.sql", False),
        ('cd db && date > "$TMPDIR/../1.sql"', False),
    ],
)
def test_a_file_is_found_as_the_shell_would_find_it(tmp_path, command, is_touched):
    (tmp_path / "db").mkdir()
    (tmp_path / "db/1.sql").write_text("")
    script = Script(command, str(tmp_path))
    assert (f"{tmp_path}/db/1.sql" in script.read + script.changed) == is_touched


@given(
    st.lists(st.sampled_from([*"'\"\\$(){}<>|&;\n\0 é", "sudo", "-u", "ssh", "bash -c", "eval", "cd", "<<", "\ud800"]))
)
def test_any_text_can_be_parsed(parts):
    assert not Script(" ".join(parts), "/").matches("git push")
