"""The #include lines of src/ keep to the layers that docs/architecture.md lists."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TABLE = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
ROWS = [re.findall(r"`([\w/]+)`", cell) for cell in re.findall(r"^\| (`.*?) \|", TABLE, re.M)]
DEPTH = {folder: depth for depth, row in enumerate(ROWS) for folder in row}
CORE = [folder for folder in DEPTH if folder.startswith("core/")]
PROTOCOLS = [f"server/{name}" for name in ("admin", "envoy", "resp", "http", "request")]


def matches(pattern, folders):
    """Each match in the folders' C files, with the file's path from src/."""
    return [(path.relative_to(ROOT / "src"), found)
            for folder in folders for path in sorted((ROOT / "src" / folder).glob("*.[ch]"))
            for found in re.findall(pattern, path.read_text(), re.M)]


def includes(folders):
    found = matches(r'^\s*#\s*include\s*["<](.*?)[">]', folders)
    assert found
    return found


def test_the_table_lists_every_folder_once():
    folders = {str(path.parent.relative_to(ROOT / "src")) for path in ROOT.glob("src/**/*.[ch]")}
    assert sorted(folder for row in ROWS for folder in row) == sorted(folders)


def test_a_folder_includes_only_those_below_it():
    def points_up(folder, header):
        other = header.rpartition("/")[0]
        is_beside_or_above = other != folder and DEPTH.get(other, len(ROWS)) <= DEPTH[folder]
        return ".." in other or is_beside_or_above
    assert [f"{path}: {header}" for path, header in includes(DEPTH)
            if points_up(str(path.parent), header)] == []


def test_the_server_and_the_tools_use_the_engine_as_an_embedder_does():
    """Digests and the Redis client know nothing of limits, so any folder may use them."""
    private = re.compile(r"engine/.*|store/(?!digest\.h$|redis/client/).*")
    outside = [folder for folder in DEPTH if folder.split("/")[0] in ("server", "tools")]
    assert [f"{path}: {header}" for path, header in includes(outside)
            if private.fullmatch(header)] == []


def test_the_engine_names_redis_only_where_it_makes_its_stores():
    folders = [folder for folder in DEPTH if folder.split("/")[0] == "engine"]
    found = {str(path) for path, _ in matches(r"(?i)redis|rn_remote", folders)}
    assert found == {"engine/stores.c"}


def test_the_core_includes_no_library_but_libsodium():
    own = "|".join([*CORE, "sodium", "sys"])
    allowed = re.compile(rf"(({own})/.*|ration/ration|std\w+|\w+intrin|assert|cpuid|endian|errno|"
                         r"fcntl|inttypes|limits|pthread|sched|string|time|unistd)\.h")
    assert [f"{path}: {header}" for path, header in includes(CORE)
            if not allowed.fullmatch(header)] == []


def test_protocols_touch_no_socket():
    """They may know sessions, addresses and budgets of bytes, and use a loop for its timers."""
    forbidden = re.compile(r"server/net/(?!(session|address|budget)\.h).*|util/io/tls\.h|"
                           r"openssl/.*|(gio|curl)/.*|sys/(socket|un|epoll)\.h|"
                           r"netdb\.h|poll\.h|unistd\.h")
    assert [f"{path}: {header}" for path, header in includes(PROTOCOLS)
            if forbidden.fullmatch(header)] == []
    assert matches(r"\b(?:net_socket|uv_(?:tcp|pipe|udp|stream|poll))\w*", PROTOCOLS) == []
