"""A server that can be upgraded."""

import os
import re
import signal
import stat
from pathlib import Path

from busy_clients import LISTENERS
from harness import Server, until

OUTCOME = r"process (\d+) has taken over|cannot upgrade: (.*); this process goes on"


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class Lineage(Server):
    """A server through all its processes, which share one log. It runs by a link."""

    def __init__(self, program, folder, flags, policy, env):
        self.link, self.policy = folder / "ration", folder / "policy.yaml"
        self.link.symlink_to(program)
        self.policy.write_text(policy)
        super().__init__([self.link, "serve", self.policy, *flags], folder / "log",
                         {"RATION_HTTP": "127.0.0.1:0", "RATION_THREADS": "2"} | LISTENERS | env)
        self.pids = [self.process.pid]

    def await_log(self, pattern):
        return until(lambda: re.search(pattern, self.log))

    def upgrade(self):
        """Returns why it failed, or else nothing."""
        before = len(re.findall(OUTCOME, self.log))
        os.kill(self.pids[-1], signal.SIGUSR2)
        pid, cause = until(lambda: re.findall(OUTCOME, self.log)[before:])[0]
        self.pids += [int(pid)] if pid else []
        return cause

    def replace_program(self, script):
        self.link.unlink(missing_ok=True)
        self.link.write_text(script)
        self.link.chmod(stat.S_IRWXU)

    def stop(self):
        for connection in self.connections:
            connection.close()
        try:
            if not has_ended(self.pids[-1]):
                os.kill(self.pids[-1], signal.SIGTERM)
            until(lambda: all(map(has_ended, self.pids)))
        finally:
            for pid in self.pids:
                if not has_ended(pid):
                    os.kill(pid, signal.SIGKILL)
        assert self.process.wait() == 0, self.log
        assert self.log.count(" info stopped\n") == 1, self.log
        assert "Sanitizer" not in self.log and "runtime error" not in self.log, self.log
