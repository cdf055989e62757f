"""How the token reaches the server, for each of its listeners."""

import re
import subprocess

import pytest
from harness import PATIENCE_SECONDS, request

TOKEN = "s3cret/+=~"
SERVE = ["serve", "--limit", "1/s", "--http", "127.0.0.1:0"]


def assert_token_is(server, token):
    port = server.await_log(r"redis://127.0.0.1:(\d+)\n")[1]
    replies = subprocess.run(["redis-cli", "-p", port], capture_output=True, text=True, check=True,
                             input=f"AUTH {token}x\nAUTH {token}\n", timeout=PATIENCE_SECONDS)
    assert replies.stdout.startswith("WRONGPASS ") and replies.stdout.endswith("\nOK\n")
    for headers, status in [({}, 401), ({"Ration-Token": token[:-1]}, 401),
                            ({"Ration-Token": token}, 200),
                            ({"Authorization": f"Bearer {token}"}, 200)]:
        assert server.ask(request("POST", "/v1/check", "user=a", headers)).status == status
    assert token not in server.log


@pytest.mark.parametrize("form", ["{}", "{}\n", "\ufeff{}\r\n", "\r\n \t{} \r\n\r\n"])
def test_a_token_file_as_editors_save_it(serve, tmp_path, form):
    (tmp_path / "token").write_bytes(form.format(TOKEN).encode())
    assert_token_is(serve("--resp", "127.0.0.1:0", "--token-file", tmp_path / "token"), TOKEN)


def test_the_environment_gives_the_token_or_its_file(serve, tmp_path):
    longest = "t" * 1024
    (tmp_path / "token").write_text(f"\ufeff{longest}\r\n")
    assert_token_is(serve("--resp", "127.0.0.1:0", env={"RATION_TOKEN": TOKEN}), TOKEN)
    assert_token_is(serve("--resp", "127.0.0.1:0", env={"RATION_TOKEN_FILE": f"{tmp_path}/token"}),
                    longest)


@pytest.mark.parametrize("content", [
    b"", b"\xef\xbb\xbf\r\n", b"s3cret two", b"s3cret\ntwo\n", b"s3cret\0", "s3creté".encode(),
    "s3cret".encode("utf-16"), b"t" * 1025, b"s3cret" + b"\n" * 5000 + b"two",
], ids=lambda content: repr(content[:12]))
def test_a_file_that_holds_no_token_is_named_and_not_shown(run, tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    outcome = run(*SERVE, "--token-file", tmp_path / "token")
    assert outcome.returncode == 2
    assert re.search(f"the token (in|from) {re.escape(str(tmp_path))}/token"
                     "( must be 1 to 1024 ASCII|: it must hold one line)", outcome.stderr)
    assert "s3cret" not in outcome.stderr


@pytest.mark.parametrize("flags, env, cause", [
    (["--token", ""], {}, "1 to 1024"),
    (["--token", "a b"], {}, "no space"),
    (["--token-file", "missing"], {}, "missing: No such file"),
    (["--token-file", "."], {}, "Is a directory"),
    (["--token-file", "/dev/zero"], {}, "longer than 16384"),
    (["--token-file", "a"], {"RATION_TOKEN": "a"}, "not both"),
])
def test_a_mistake_in_the_flags(run, flags, env, cause):
    outcome = run(*SERVE, *flags, env=env)
    assert outcome.returncode == 2
    assert cause in outcome.stderr
