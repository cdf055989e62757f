"""What a user installs. The other tests run on the wheel that `check` has built."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def test_the_wheel_has_types_no_dependency_and_the_servers_version():
    wheel = importlib.metadata.distribution("ration-client")
    assert "ration_client/py.typed" in map(str, wheel.files) and not wheel.requires
    header = (PACKAGE.parents[1] / "include/ration/ration.h").read_text()
    assert wheel.version == re.search(r'define RATION_VERSION "(.*)"', header)[1]


def test_it_installs_from_a_git_url_and_needs_only_the_standard_library(server, tmp_path):
    clone, site = tmp_path / "ration", tmp_path / "site"
    shutil.copytree(PACKAGE, clone / "clients/python",
                    ignore=shutil.ignore_patterns(".*_cache", "__pycache__"))
    git = ["git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.org",
           "-c", "commit.gpgsign=false"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the client"]):
        subprocess.run(git + words, check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-index",
                    "--no-build-isolation", "--no-cache-dir", "--target", site,
                    f"git+{clone.as_uri()}#subdirectory=clients/python"], check=True)

    program = ("import ration_client.asgi, ration_client.wsgi; print(ration_client.Ration("
               f"'{server.url}', timeout=20).check({{'case': 'two', 'user': 'git'}}).remaining)")
    assert subprocess.check_output([sys.executable, "-S", "-E", "-c", program], cwd=site) == b"1\n"
