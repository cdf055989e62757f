"""Sends batches, and copes with a server that does not answer.

After one failure the server counts as down, and calls fail at once. A thread then keeps
asking until it answers, so no caller ever has to find that out. The same thread delivers
the releases and settlements that are owed.
"""

from __future__ import annotations

import errno
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ._calls import Call, Outcome, batches
from ._chores import Chore, log
from ._decision import Decision
from ._denials import Denials
from ._errors import RationError, RationUnavailable
from ._http import Exchange, Pool
from ._settings import Settings
from ._waiting import Patience, Steps, block_on, wait_on

_MOST_OWED = 10_000
_LATE_ANSWER_S = 30


class Link:
    """`send` and `send_async` give an outcome for each call, in place of raising."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pool = Pool(settings)
        self.outage: RationUnavailable | None = None
        self._is_outage_logged = False
        self._denials = Denials()
        self._owed: deque[Call] = deque(maxlen=_MOST_OWED)
        self._recovery = Chore("ration-recovery", self._recover)

    def send(self, calls: Sequence[Call]) -> list[Outcome]:
        try:
            with self._exchanging(calls) as steps:
                outcomes = block_on(steps, Patience(self.settings.timeout_s))
        except (RationError, RationUnavailable) as failure:
            return self.failed(calls, failure)
        return self._answered(calls, outcomes)

    async def send_async(self, calls: Sequence[Call], patience: Patience) -> list[Outcome]:
        try:
            with self._exchanging(calls) as steps:
                outcomes = await wait_on(steps, patience)
        except (RationError, RationUnavailable) as failure:
            return self.failed(calls, failure)
        return self._answered(calls, outcomes)

    def owe(self, call: Call) -> None:
        """Sends a call that is safe to repeat, without waiting, as soon as the server answers."""
        self._owed.append(call)
        self._recovery.start(at_once=not self.outage)

    def follow_up(self, ending: Call, outcome: Outcome) -> None:
        """Sees to it that a ticket ends, though Ration gave an error for its ending."""
        if isinstance(outcome, RationError) and outcome.status == 503:
            self._owed.append(ending)
            self._recovery.start()  # not at once, or the thread would never rest
        elif isinstance(outcome, RationError):
            log.error("Cannot %s a ticket: %s", ending.op, outcome)
            if ending.op == "settle":
                self.owe(Call("release", ticket=ending.ticket))

    def pay_before_exit(self) -> None:
        """The thread would die with the process. In an outage there is nobody to wait for."""
        if not self.outage:
            with suppress(RuntimeError):  # it is too late for a thread that looks up a name
                self._recover()

    def log_outage(self, consequence: str) -> None:
        """Logs only once for each outage."""
        if self.outage and not self._is_outage_logged:
            self._is_outage_logged = True
            log.warning("%s. Until it is back, %s.", self.outage, consequence)

    def failed(self, calls: Sequence[Call],
               failure: RationError | RationUnavailable) -> list[Outcome]:
        if isinstance(failure, RationError):
            return [failure] * len(calls)
        outcomes: list[Outcome] = []
        for call in calls:
            if call.ends_ticket:
                self.owe(call)
            denial = self._denials.recall(call) if call.op in ("check", "peek") else None
            outcomes.append(failure if denial is None else denial)
        return outcomes

    def _answered(self, calls: Sequence[Call], outcomes: list[Outcome]) -> list[Outcome]:
        for call, outcome in zip(calls, outcomes):
            if call.op == "check" and isinstance(outcome, Decision):
                self._denials.note(call, outcome)
        return outcomes

    @contextmanager
    def _exchanging(self, calls: Sequence[Call]) -> Iterator[Steps[list[Outcome]]]:
        if outage := self.outage:
            self._recovery.start()
            raise RationUnavailable(*outage.args)
        exchange = Exchange(self.pool)
        steps = exchange.batch(calls)
        try:
            yield steps
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                # As an outage, it would let whoever holds many connections lift every limit.
                raise RationError(f"cannot open a connection: {error}", 503) from error
            message = f"Ration at {self.settings.url} is unavailable: {error}"
            self.outage = RationUnavailable(message)
            self._recovery.start(at_once=True)
            raise RationUnavailable(message) from error
        finally:
            if exchange.awaits_reply and any(call.op == "check" for call in calls):
                threading.Thread(target=self._release_late_tickets, args=(steps,),
                                 name="ration-late-answer", daemon=True).start()
            else:
                steps.close()

    def _release_late_tickets(self, steps: Steps[list[Outcome]]) -> None:
        """A server that was only slow has given out slots that no caller knows of."""
        with suppress(OSError, RationError):
            for outcome in block_on(steps, Patience(_LATE_ANSWER_S)):
                if isinstance(outcome, Decision) and outcome.ticket:
                    self.owe(Call("release", ticket=outcome.ticket))

    def _recover(self) -> bool:
        """With nothing owed, an empty batch shows whether the server is back."""
        calls: list[Call] = next(batches(self._owed.copy()), [])
        if not (calls or self.outage):
            return False
        try:
            outcomes = block_on(Exchange(self.pool).batch(calls), Patience(self.settings.timeout_s))
        except OSError:
            return True
        except RationError as error:  # it is back, and callers will hear what it has to say
            outcomes = [error] * len(calls)
        for call, outcome in zip(calls, outcomes):
            with suppress(ValueError):
                self._owed.remove(call)
            self.follow_up(call, outcome)
        self.outage = None
        if self._is_outage_logged:
            self._is_outage_logged = False
            log.warning("Ration at %s is back.", self.settings.url)
        return bool(self._owed)
