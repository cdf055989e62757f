"""Checks through a server that shares its limits, and the account of what they were charged."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import post, until

LIMIT = 100_000

# So long a window gives nothing back while a test runs.
POLICY = f"""
rules:
  - {{name: user, key: [user], algorithm: sliding_window, limit: {LIMIT}/400d,
     on_store_error: allow}}
  - {{name: pair, match: {{pair: "*"}}, key: [user], limit: 5/day, on_store_error: allow}}
"""


def fell_back(server, user="probe", operation="peek"):
    return server.post(f"/v1/{operation}", f"user={user}").json.get("fell_back", False)


def await_service(server):
    until(lambda: not fell_back(server))


def charges(server, users):
    """What Redis holds for each user."""
    found = {}

    def read_some():
        missing = [user for user in users if user not in found][:64]
        connection.send(b"".join(post("/v1/peek", f"user={user}") for user in missing))
        for user in missing:
            answer = connection.read().json
            if not answer.get("fell_back"):
                found[user] = LIMIT - answer["remaining"]
        return len(found) == len(users)

    connection = server.connect()
    until(read_some)
    return found


class Load:
    """Checks from four connections while it is entered. Each must be answered.

    Unless `users` are given each check has a user of its own, so that any second charge shows.
    """

    def __init__(self, server, users=None):
        self.server = server
        self.answers = []  # of (user, whether on_store_error decided)
        self._users = itertools.cycle(users) if users else map(str, itertools.count())
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor()

    def __enter__(self):
        self._workers = [self._pool.submit(self._work, self.server.connect()) for _ in range(4)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        for worker in self._workers:
            worker.result()

    def _work(self, connection):
        while not self._stopping.wait(0.002):
            user = next(self._users)
            reply = connection.ask(post("/v1/check", f"user={user}"))
            assert reply.status == 200, reply.body
            self.answers.append((user, reply.json.get("fell_back", False)))

    def await_run(self, fallen_back, length=50):
        """Waits for that many new answers in a row that Redis did, or did not, decide."""
        start = len(self.answers)
        until(lambda: len(self.answers) >= start + length
              and all(fell == fallen_back for _, fell in self.answers[-length:]))

    def await_service(self):
        self.await_run(fallen_back=False)

    def await_outage(self):
        self.await_run(fallen_back=True)

    @property
    def fallback_count(self):
        return sum(fell for _, fell in self.answers)

    def audit(self, kept_from=0):
        """Each check from that answer on was charged, though it fell back. Only one that was on
        its way when Redis failed may have been charged twice."""
        asked = Counter(user for user, _ in self.answers)
        kept = Counter(user for user, _ in self.answers[kept_from:])
        fell = [False] + [fell for _, fell in self.answers]
        assert not all(fell[1 + kept_from:])
        charged = charges(self.server, asked)
        assert not kept - Counter(charged)
        twice = Counter(charged) - asked
        assert not twice - Counter(user for user, fell in self.answers if fell)
        failure_count = sum(now and not before for before, now in zip(fell, fell[1:]))
        assert twice.total() <= len(self._workers) * failure_count
