"""Outcomes as Markdown."""

from collections.abc import Mapping, Sequence

from runner.model import Row, Skipped, Subject
from runner.rounds import Outcome

COLUMNS = ("Work", "Ration", "Peer", "Peer's median", "Ratio", "Target", "Result")
Outcomes = Mapping[Subject, Outcome]


def _problem(outcome: Outcome) -> str:
    if not outcome.problem:
        return ""
    return "skipped" if isinstance(outcome.problem, Skipped) else "failed"


def _median(subject: Subject, outcome: Outcome) -> str:
    if outcome.problem:
        return _problem(outcome)
    decimals = 2 if outcome.median < 2 else 1 if outcome.median < 1000 else 0
    return f"{outcome.median:,.{decimals}f} {subject.unit}"


def _target(row: Row) -> str:
    if row.least_speed:
        return f"at least {row.least_speed:g}x"
    if row.most_cost:
        return f"at most {row.most_cost:g}" + ("x" if row.peer else f" {row.ration.unit}")
    return ""


def _ratio_and_result(row: Row, outcomes: Outcomes) -> tuple[str, str]:
    for subject in (row.ration, row.peer):
        if subject and outcomes[subject].problem:
            return "", _problem(outcomes[subject])
    cost = outcomes[row.ration].median
    ratio = ""
    if row.peer and row.has_ratio:
        cost /= outcomes[row.peer].median
        ratio = f"{cost:.2f}x the cost" if row.most_cost else f"{1 / cost:.2f}x the speed"
    most_cost = 1 / row.least_speed if row.least_speed else row.most_cost
    if not most_cost:
        return ratio, ""
    return ratio, "met" if cost <= most_cost else "missed"


def _cells(row: Row, outcomes: Outcomes) -> Sequence[str]:
    peer = (row.peer.name, _median(row.peer, outcomes[row.peer])) if row.peer else ("", "")
    ratio, result = _ratio_and_result(row, outcomes)
    return row.work, _median(row.ration, outcomes[row.ration]), *peer, ratio, _target(row), result


def table(rows: Sequence[Row], outcomes: Outcomes) -> str:
    lines = [COLUMNS, ["---"] * len(COLUMNS), *(_cells(row, outcomes) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def problems(outcomes: Outcomes) -> str:
    """An item for each reason why something was not measured, or nothing."""
    names: dict[tuple[str, str], list[str]] = {}
    for subject, outcome in outcomes.items():
        if outcome.problem:
            names.setdefault((_problem(outcome), str(outcome.problem)), []).append(subject.name)
    return "".join(f"\n- {'; '.join(subjects)}: {word}. {reason}"
                   for (word, reason), subjects in names.items())
