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


@given(
    st.lists(st.sampled_from([*"'\"\\$(){}<>|&;\n\0 é", "sudo", "-u", "ssh", "bash -c", "eval", "cd", "<<", "\ud800"]))
)
def test_any_text_can_be_parsed(parts):
    assert not Script(" ".join(parts), "/").matches("git push")
