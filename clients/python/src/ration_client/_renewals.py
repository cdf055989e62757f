"""Renews tickets from a thread, so that it happens however busy their holders are."""

from __future__ import annotations

import math
import threading
import time
import weakref

from ._calls import Call, batches
from ._chores import Chore, log
from ._decision import Decision
from ._errors import RationError
from ._http import Exchange
from ._link import Link
from ._waiting import Patience, block_on

_BRIEF_S = 0.1  # most tickets end sooner, and for those nothing is asked
_RENEWALS_PER_HOLD = 3
_POLICY_AGE_S = 10  # a reload may change hold_for
_POLICY_TIMEOUT_S = 5
_UNKNOWN_HOLD_S = 3


class Hold:
    """A ticket in use. One that its holder has lost is no longer renewed."""

    def __init__(self, ticket: str, decision: Decision) -> None:
        self.ticket = ticket
        self.rules = [rule["name"] for rule in decision.rules]
        self.renewed_at = time.monotonic()


class Renewals:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._holds: weakref.WeakSet[Hold] = weakref.WeakSet()
        self._hold_for_s: dict[str, float] = {}
        self._policy_read_at = -math.inf
        self._chore = Chore("ration-renewals", self._renew_due)

    def add(self, hold: Hold) -> None:
        with self._lock:
            self._holds.add(hold)
        self._chore.start()

    def remove(self, hold: Hold) -> None:
        with self._lock:
            self._holds.discard(hold)

    def _read_policy(self) -> None:
        """An answer does not say how long its ticket is good, but the list of rules does."""
        self._policy_read_at = time.monotonic()
        try:
            policy = block_on(Exchange(self._link.pool).get("/v1/limits"),
                              Patience(_POLICY_TIMEOUT_S))
        except (OSError, RationError):
            return
        self._hold_for_s = {rule["name"]: rule.get("hold_for", math.inf)
                            for rule in policy["rules"]}

    def _is_due(self, hold: Hold, now: float) -> bool:
        if now - hold.renewed_at < _BRIEF_S:
            return False
        if now - self._policy_read_at > _POLICY_AGE_S:
            self._read_policy()
        hold_for_s = min((self._hold_for_s.get(name, _UNKNOWN_HOLD_S) for name in hold.rules),
                         default=_UNKNOWN_HOLD_S)
        return now - hold.renewed_at >= hold_for_s / _RENEWALS_PER_HOLD

    def _renew_due(self) -> bool:
        with self._lock:
            holds = list(self._holds)
        now = time.monotonic()
        due = {Call("renew", ticket=hold.ticket): hold for hold in holds
               if not self._link.outage and self._is_due(hold, now)}
        for calls in batches(due):
            for call, outcome in zip(calls, self._link.send(calls)):
                hold = due[call]
                if isinstance(outcome, Decision) and outcome.allowed:
                    hold.renewed_at = now
                elif isinstance(outcome, Decision):  # it has run out, or has just been ended
                    self.remove(hold)
                elif isinstance(outcome, RationError) and outcome.status != 503:
                    self.remove(hold)
                    log.error("Cannot renew a ticket: %s", outcome)
        return bool(holds)
