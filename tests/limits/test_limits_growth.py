"""Checks that time and memory are linear up to each limit on input, and that a refusal is quick.

    /usr/bin/python3 -m pytest -qs --full-size tests/limits/test_limits_growth.py

Each shape of input goes to the real program at a quarter, a half and all of its limit. That needs
3 GiB of memory and many minutes; without --full-size, a few shapes are run, and files are small.
A busy machine can make the same work take twice as long, so where times grow too fast, instructions
are counted instead."""

import functools
import re
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import growth_files
import growth_refusals
import growth_requests
import pytest
from capped import FRAME_SIZE, KIB, MIB, cap, capped_server, connect, grpc_outcome, is_sanitized
from harness import environment
from resp_wire import Error

SHARES = (0.25, 0.5, 1)
SMALL_FILE_SHARE = 1 / 64
SMALL_RUN = re.compile("lookup of|list of (exact|one)|^tiers|^exact rules, reload|JSON of|batch of")

# From a quarter to the whole, linear cost grows 4 times and quadratic cost 16. The rest is for
# caches, and for buffers that double.
MOST_GROWTH = 8
MOST_MEMORY_PER_BYTE = 50
MOST_MEMORY_PER_BYTE_OF_LIST = 10  # of a lookup, or of a policy that is mostly patterns or tiers
MEMORY_SLACK = 2 * MIB
ITEM_SIZE = 8 * KIB  # what a rule, or an item of a batch, may take whatever its text
MOST_REFUSAL_CPU_S = {"request": 0.05, "file": 0.5}

ALWAYS_COUNTED = ["lookup of API keys", "JSON of empty objects"]

SERVER_CAP = 192 * MIB
FILE_CAP = 6 * 1024 * MIB
FILE_CPU_LIMIT_S = 120
LEAST_CPU_S = 0.2  # shorter work is repeated, and the cheapest run counts


@dataclass
class Cost:
    size: int
    cpu_s: float
    memory: int  # the peak, above that of an idle program


def cheapest(run):
    """`run` gives a cost in CPU seconds."""
    times = [run()]
    while sum(times) < LEAST_CPU_S and len(times) < 50:
        times.append(run())
    return min(times)


def judge(name, costs, item_count, count_instructions):
    """`count_instructions` takes a share of the limit."""
    quarter, _, whole = costs
    print(f"\n| {name} | {whole.size / KIB:,.0f} KiB"
          f" | {', '.join(f'{cost.cpu_s * 1000:.2f}' for cost in costs)} ms"
          f" | {', '.join(f'{cost.memory / MIB:.1f}' for cost in costs)} MiB |", end=" ")
    if whole.cpu_s > MOST_GROWTH * quarter.cpu_s or name in ALWAYS_COUNTED:
        counts = [count_instructions(share) for share in (SHARES[0], SHARES[-1])]
        print(f"{counts[0]:,} and {counts[1]:,} instructions |", end=" ")
        assert 0 < counts[1] <= MOST_GROWTH * counts[0]
    is_list = name.startswith(("lookup of", "list ", "tiers"))
    per_byte = MOST_MEMORY_PER_BYTE_OF_LIST if is_list else MOST_MEMORY_PER_BYTE
    assert whole.memory <= MOST_GROWTH * quarter.memory + MEMORY_SLACK
    assert whole.memory <= per_byte * whole.size + ITEM_SIZE * item_count + MEMORY_SLACK


@pytest.fixture(autouse=True)
def full_size(program, request):
    if is_sanitized(program):
        pytest.skip("a sanitizer's sizes and times say nothing")
    return request.config.getoption("--full-size")


def pytest_generate_tests(metafunc):
    names = {"test_file": growth_files.SHAPES, "test_request": growth_requests.SHAPES}
    is_full = metafunc.config.getoption("--full-size")
    if metafunc.function.__name__ in names:
        metafunc.parametrize("name", [name for name in names[metafunc.function.__name__]
                                      if is_full or SMALL_RUN.search(name)])


def counter(folder):
    """What to put before a command, for `counted` to read once it has ended."""
    return ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--log-file=/dev/null",
            f"--cachegrind-out-file={folder / 'counts'}"]


def counted(folder):
    return int(re.search(r"^summary: (\d+)", (folder / "counts").read_text(), re.MULTILINE)[1])


def run_command(program, folder, arguments, refusal=""):
    """Gives CPU seconds and peak memory. A child of Python would start with Python's own peak."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["time", "--format=%M", "--output=peak", *cap(program, FILE_CAP),
         f"--cpu={FILE_CPU_LIMIT_S}", program, *arguments], cwd=folder, env=environment(),
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == (2 if refusal else 0) and refusal in done.stderr, done.stderr[:999]
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu_s, int((folder / "peak").read_text().split()[-1]) * KIB


def file_cost(program, folder, shape, size):
    path = folder / "folder" / "input.yaml"
    written = path.write_text(shape.text(size))
    peaks = []

    def run():
        cpu_s, peak = run_command(program, folder, growth_files.COMMANDS[shape.use], shape.refusal)
        peaks.append(peak)
        return cpu_s
    _, idle = run_command(program, folder, ["--help"])
    try:
        return Cost(written, cheapest(run), max(peaks) - idle)
    finally:
        path.unlink()


def file_instructions(program, folder, shape, size):
    def count(arguments):
        subprocess.run([*counter(folder), program, *arguments], cwd=folder, env=environment(),
                       capture_output=True, check=False)
        return counted(folder)
    (folder / "folder" / "input.yaml").write_text(shape.text(size))
    return count(growth_files.COMMANDS[shape.use]) - count(["--help"])


def test_file(program, tmp_path, name, full_size):
    shape = growth_files.SHAPES[name]
    (tmp_path / "folder").mkdir()
    for other, text in growth_files.OTHER_FILES.items():
        (tmp_path / other).write_text(text)
    limit = shape.limit * (1 if full_size or shape.limit < MIB else SMALL_FILE_SHARE)
    judge(name, [file_cost(program, tmp_path, shape, int(limit * share)) for share in SHARES],
          item_count=0 if shape.limit == growth_files.FILE_SIZE else shape.limit,
          count_instructions=lambda share: file_instructions(program, tmp_path, shape,
                                                             int(limit * share)))


def cpu_seconds(server):
    """Linux's clock for the CPU time of another process, as clock_getcpuclockid makes it."""
    return time.clock_gettime(~server.process.pid << 3 | 2)


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB


def is_served(server, shape, data):
    if shape.listener == "grpc":
        return grpc_outcome(server, data, frame_size=shape.piece_size or FRAME_SIZE)
    connection = connect(server, shape.listener)
    step = shape.piece_size or len(data)
    for at in range(0, len(data), step):
        connection.send(data[at:at + step])
        time.sleep(0)  # lets the server read each piece on its own
    reply = connection.read()
    connection.close()
    return not isinstance(reply, Error) if shape.listener == "resp" else reply.status == 200


def request_cost(program, folder, shape, size):
    data = shape.data(size)
    with capped_server(program, folder, SERVER_CAP) as server:
        def run():
            before_s = cpu_seconds(server)
            assert is_served(server, shape, data) == shape.is_served
            return cpu_seconds(server) - before_s
        server.post("/v1/check")
        idle = peak_memory(server)
        run()
        memory = peak_memory(server) - idle
        return Cost(len(data), cheapest(run), memory)


def server_instructions(program, folder, shape, size):
    """From its start to its end, with one request of that size unless it is 0."""
    with capped_server(program, folder, SERVER_CAP, prefix=counter(folder)) as server:
        assert not size or is_served(server, shape, shape.data(size)) == shape.is_served
    return counted(folder)


def test_request(program, tmp_path, name):
    shape = growth_requests.SHAPES[name]
    count = functools.cache(lambda share: server_instructions(program, tmp_path, shape,
                                                              int(shape.limit * share)))
    judge(name, [request_cost(program, tmp_path, shape, int(shape.limit * share))
                 for share in SHARES], item_count=1000 if shape.limit == 1000 else 0,
          count_instructions=lambda share: count(share) - count(0))


def judge_refusal(name, kind, cpu_s):
    print(f"\n| {name} | refused in {cpu_s * 1000:.2f} ms |", end=" ")
    assert cpu_s <= MOST_REFUSAL_CPU_S[kind]


@pytest.mark.parametrize("name", growth_refusals.FILES)
def test_refusal_of_a_file(program, tmp_path, name):
    make, cause = growth_refusals.FILES[name]
    (tmp_path / "input.yaml").write_text(make())
    judge_refusal(name, "file", cheapest(
        lambda: run_command(program, tmp_path, ["lint", "input.yaml"], cause)[0]))


@pytest.mark.parametrize("name", growth_refusals.REQUESTS)
def test_refusal_of_a_request(program, tmp_path, name):
    make, cause = growth_refusals.REQUESTS[name]
    data = make()
    with capped_server(program, tmp_path, SERVER_CAP) as server:
        def run():
            before_s = cpu_seconds(server)
            assert cause in server.ask(data).json["detail"]
            return cpu_seconds(server) - before_s
        judge_refusal(name, "request", cheapest(run))
