"""Files as they really come: packed, rotated, out of order and damaged."""

import gzip
import json
import os
import pty
import random
import re
import resource
import select
import subprocess
import time
from pathlib import Path

import pytest
from replay_logs import line, lines, notes, outcome, traffic

LIMIT = ("--limit", "10/min")
LINES = lines(traffic(100))
CLEAN = "".join(f"{text}\n" for text in LINES).encode()
BOM = "\ufeff".encode()
HALF = CLEAN.index(b"\n", len(CLEAN) // 2) + 1


@pytest.fixture
def clean(replay):
    report = outcome(replay.json(*LIMIT, replay.save("clean.log", CLEAN)))
    assert report["denied"] > 0 and report["requests"] == len(LINES)
    return report


FORMS = {
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "bom": BOM + CLEAN[:HALF] + BOM + CLEAN[HALF:],
    "empty lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
    "no last line break": CLEAN[:-1],
    "cut in the time": CLEAN + line(2000)[:25].encode(),
    "cut where Common would end": CLEAN + line(2000).partition(' "-"')[0].encode(),
    "zeros from copytruncate": bytes(300_000) + CLEAN,
    "cr": CLEAN.replace(b"\n", b"\r"),
    "utf-16": (("#" + "\U0001f600é" * 999 + "\n") * 50 + CLEAN.decode()).encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN.decode()).encode("utf-16-be"),
    "headings of tail": b"==> a.log <==\n" + CLEAN,
    "gzip": gzip.compress(CLEAN),
    "joined gzip": gzip.compress(CLEAN[:HALF]) + gzip.compress(CLEAN[HALF:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(replay, clean, form):
    assert outcome(replay.json(*LIMIT, replay.save("a.log", FORMS[form]))) == clean
    assert outcome(replay.json(*LIMIT, stdin=FORMS[form])) == clean


def test_rotated_files_go_in_any_order(replay, clean):
    names = [replay.save(f"{i}.gz", gzip.compress("\n".join(LINES[i:i + 5]).encode()))
             for i in range(5, len(LINES), 5)] + [replay.save("empty.log", ""), "-"]
    random.Random(1).shuffle(names)
    assert len(names) > 100
    report = replay.json(*LIMIT, "--reorder", "5", *names, stdin="\n".join(LINES[:5]).encode(),
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert outcome(report) == clean


def test_a_file_that_is_named_twice_is_read_once(replay, clean):
    (replay.folder / "current.log").symlink_to("clean.log")
    assert outcome(replay.json(*LIMIT, "clean.log", "current.log", "./clean.log")) == clean


def test_a_new_log_with_half_a_line_does_not_stop_the_others(replay, clean):
    report = replay.json(*LIMIT, replay.save("new.log", line()[:25]), "clean.log")
    assert {**outcome(report), "skipped": 0, "skipped_lines": []} == clean
    assert report["skipped_lines"][0]["file"] == "new.log"
    assert "new.log has no readable line" in replay.error(*LIMIT, "new.log")


def test_the_logs_of_several_servers_are_interleaved(replay, clean):
    names = [replay.save(f"{i}.log", LINES[i::3]) for i in range(3)]
    assert outcome(replay.json(*LIMIT, "--reorder", "0", *names)) == clean


def test_late_lines_are_put_in_order(replay, clean):
    chance = random.Random(1)
    late = [text for _, text in sorted((i + chance.randrange(50), text)
                                       for i, text in enumerate(LINES))]
    assert outcome(replay.json(*LIMIT, "--reorder", "50", replay.save("late.log", late))) == clean
    assert outcome(replay.json(*LIMIT, replay.save("reversed.log", LINES[::-1]))) == clean


def test_requests_of_one_time_keep_their_order(replay):
    log = [line(1, "10.0.0.9"), *(line(0, f"10.0.0.{i}") for i in (3, 1, 2))]
    report = replay.under([{"name": "all", "limit": "1/h"}], log)
    assert [key["key"] for key in report["worst_keys"] if key["allowed"]] == ["ip=10.0.0.3"]


def test_disorder_beyond_what_is_held_is_reported(replay):
    log = replay.save("a.log", [line(second) for second in (100, 101, 102, 10, 103)])
    report = replay.json(*LIMIT, "--reorder", "2", log)
    assert (report["requests"], report["late"]) == (5, 1)
    assert "1 request came too far out of order, up to 90s late" in notes(report, "disorder")[0]
    assert replay.json(*LIMIT, "--reorder", "3", log)["late"] == 0


def test_unreadable_lines_are_counted_and_the_first_few_shown(replay):
    log = ["\x1b[2Jjunk", line(), "x" * 300_000, line(), *["more junk"] * 6]
    report = replay.json(*LIMIT, replay.save("a.log", log))
    assert (report["requests"], report["skipped"]) == (2, 8)
    assert [shown["line"] for shown in report["skipped_lines"]] == [1, 3, 5, 6, 7]
    text = replay.text(*LIMIT, "a.log")
    assert "a.log:3: longer than 128 KiB" in text and 'a.log:5: unreadable: "more junk"' in text
    assert "\x1b" not in text


def test_a_truncated_gzip_is_read_and_reported(replay):
    packed = gzip.compress(CLEAN)
    report = replay.json(*LIMIT, replay.save("a.gz", packed[:len(packed) // 2]))
    assert 0 < report["requests"] < len(LINES) and report["skipped"] == 0
    assert "a.gz ends early" in notes(report, "truncated")[0]


BAD_FILES = {
    "has no readable line\n  Line 1 is unreadable:\n    hello\n  Expected Common": b"hello\nyou\n",
    "begins as UTF-16, but is damaged": CLEAN.decode().encode("utf-16") + b"\0\xdc\0\xdc",
    'pipe it through "xzcat"': b"\xfd7zXZ\0",
    "its gzip data is damaged": gzip.compress(CLEAN)[:-8] + bytes(8),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_file_that_is_no_log_is_an_error(replay, message):
    good, bad = replay.save("good.log", CLEAN), replay.save("bad.log", BAD_FILES[message])
    error = replay.error(*LIMIT, good, bad)
    assert "bad.log" in error and message in error


@pytest.mark.parametrize("arguments, message", [
    ([], "give a policy file, or one limit"),
    (["a.log"], "to do without one, add --limit"),
    (["p.yaml", "a.log", "--burst", "3"], "go with --limit"),
    ([*LIMIT, "absent.log"], "cannot read absent.log: No such file"),
    ([*LIMIT, "."], "cannot read .: Is a directory"),
    ([*LIMIT], "standard input has no readable line"),
    ([*LIMIT, "-", "-"], "only once"),
    (["--limit", "100/M", "a.log"], 'replay: "100/M" is ambiguous'),
    ([*LIMIT, "--algorithm", "concurrency", "a.log"], "give token_bucket"),
    ([*LIMIT, "--trusted-proxies", "lb", "a.log"], "is no address or network"),
    ([*LIMIT, "--reorder", "5s", "a.log"], "give a number of requests"),
    ([*LIMIT, "--nginx-format", "%h %t", "a.log"], "--nginx-format has no time"),
    ([*LIMIT, "--nginx-format", "$msec|$a", "a.log"], "Expected the --nginx-format\n    $msec|$a"),
    ([*LIMIT, "--field", "ip", "a.log"], "write NAME=PATH"),
    ([*LIMIT, "--field", "client=a", "a.log"], '--field names "client"; give time, date, ip'),
    ([*LIMIT, "--html", "a.log"], "looks like a log"),
    ([*LIMIT, "--html", "absent/a.html", "a.log"], "No such file"),
    ([*LIMIT, "--html", ".", "a.log"], "name a file"),
    ([*LIMIT, "--html", "-", "a.log"], "name a file"),
])
def test_mistakes(replay, arguments, message):
    replay.save("a.log", [line()])
    assert message in replay.error(*arguments)
    assert (replay.folder / "a.log").read_text() == line() + "\n"


def test_a_page_replaces_a_page_and_never_a_log(replay):
    old, new = (replay.save(f"access.log-2027030{day}", [line()]) for day in (1, 2))
    assert "looks like a log" in replay.error(*LIMIT, "--html", old, new)
    assert (replay.folder / old).read_text() == line() + "\n"
    page = replay.save("page", "")
    for limit in ("7/min", "8/min"):
        replay.text("--limit", limit, "--html", page, new)
        assert limit in (replay.folder / page).read_text()


def test_memory_does_not_grow_with_the_log(replay):
    def feed_and_measure_kib(process, minutes):
        for minute in minutes:
            process.stdin.write(f"{line(minute * 60)}\n".encode() * 1000)
        process.stdin.flush()
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

    with subprocess.Popen([*replay.command, *LIMIT, "--json", "--reorder", "1000"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        early_kib = feed_and_measure_kib(process, range(10))
        late_kib = feed_and_measure_kib(process, range(10, 60))
        assert json.loads(process.communicate()[0])["requests"] == 60_000
    assert late_kib - early_kib < 256


def test_a_long_run_shows_progress_on_a_terminal_and_wipes_it(replay):
    screen, terminal = pty.openpty()
    with subprocess.Popen([*replay.command, *LIMIT, "--json"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=terminal) as process:
        deadline = time.monotonic() + 60
        while not select.select([screen], [], [], 0.05)[0] and time.monotonic() < deadline:
            process.stdin.write(CLEAN)
        assert json.loads(process.communicate()[0])["requests"] > 0
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert re.match(rb"\r[\d,]+ requests", shown) and shown.endswith(b"\r\x1b[Kend")
