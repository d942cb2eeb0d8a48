"""What a desk's owner gains: python -m benchmarks.unanswered DATASETS [--decisions 100]

A random half of a desk's traffic is searched, and what finds no duplicate is kept. The labels stand
in for the owner, who takes the top group each time, and ticks its wordings of the commonest label.
The other half is measured before and after. More wordings can only add false alarms, so it is
measured once more, at the threshold that gives no more of them than before.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import pandas as pd
import typer

from benchmarks.quality.tasks import Desk
from benchmarks.report import percent, print_table
from benchmarks.written import dev_groups
from qindex import Index
from qindex.search.queries import Post
from qindex.server.unanswered_api import SHOWN_WORDINGS

_WRITTEN = "camping", "gym", "photography", "weddings"


class Outcome(NamedTuple):
    found: float  # of the messages that have a label
    alarm_scores: pd.Series  # the highest of each message that no entry answers
    threshold: float

    @property
    def false_alarms(self) -> float:
        return float((self.alarm_scores >= self.threshold).mean())


def desks(datasets: Path) -> Iterator[tuple[str, Desk]]:
    entries, traffic = (
        pd.read_csv(datasets / f"people/hint3_{name}.csv", dtype=str, keep_default_na=False)
        for name in ("entries", "dev")
    )
    for bot in entries.bot.unique():
        yield bot, Desk(entries[entries.bot == bot], traffic[traffic.bot == bot])
    yield "written", Desk.of_families(dev_groups(_WRITTEN))


def visit(index: Index, traffic: pd.DataFrame, label_of: dict[str, str], no_help: bool) -> None:
    for label, found in zip(traffic.group, index.query_many(traffic.question), strict=True):
        if not found.duplicate:
            index.unanswered.keep(Post(found.query, ""), days=1)
        elif no_help and label_of[found[0].id] != label:
            index.unanswered.keep(Post(found.query, ""), days=1, unhelpful_id=found[0].id)


def decide(index: Index, traffic: pd.DataFrame, label_of: dict[str, str]) -> None:
    """On the top group. A message with no label is one that the desk is not for."""
    if not (groups := index.unanswered.groups()):
        return
    labels = dict(zip(traffic.question.str.strip(), traffic.group, strict=True))
    shown = groups[0].wordings[:SHOWN_WORDINGS]
    ((label, _),) = Counter(labels[each.question] for each in shown).most_common(1)
    ticked = [each for each in shown if labels[each.question] == label]
    ids, entries = [each.id for each in ticked], [id for id in label_of if label_of[id] == label]
    if not label:
        index.unanswered.dismiss(ids)
    elif entries:
        index.unanswered.add_to_entry(ids, entries[0])
    elif made := index.unanswered.add_as_entry(ids, ticked[0].question, label):
        label_of[made] = label


def measure(
    index: Index, traffic: pd.DataFrame, label_of: dict[str, str], threshold: float
) -> Outcome:
    right, alarm_scores, covered = [], [], set(label_of.values())
    results = index.query_many(traffic.question, threshold=threshold)
    for label, found in zip(traffic.group, results, strict=True):
        if label:
            right.append(found.duplicate and label_of[found[0].id] == label)
        if label not in covered:
            alarm_scores.append(max((match.score for match in found), default=0))
    return Outcome(sum(right) / len(right), pd.Series(alarm_scores), threshold)


def trial(desk: Desk, model: str, decisions: int, no_help: bool) -> list[str]:
    traffic = desk.queries.sample(frac=1, random_state=1)
    seen, unseen = traffic[::2], traffic[1::2]
    label_of = {str(id): label for id, label in enumerate(desk.entries.group, start=1)}
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(desk.entries.question, folder, model=model, device="cpu") as index,
    ):
        before = measure(index, unseen, label_of, threshold := index.info().threshold)
        visit(index, seen, label_of, no_help)
        for _ in range(decisions):
            decide(index, seen, label_of)
        after = level = measure(index, unseen, label_of, threshold)
        if after.false_alarms > before.false_alarms:
            allowed = int(before.false_alarms * len(after.alarm_scores) + 1e-9)
            stricter = min(1.0, after.alarm_scores.nlargest(allowed + 1).iloc[-1] + 1e-6)
            level = measure(index, unseen, label_of, stricter)
    return [
        f"{len(desk.entries):,}",
        f"{len(unseen):,}",
        f"{percent(before.found)} → {percent(after.found)}",
        f"{percent(before.false_alarms)} → {percent(after.false_alarms)}",
        percent(level.found),
    ]


def main(
    datasets: Path,
    model: str = "default",
    decisions: int = 100,
    young: Annotated[bool, typer.Option(help="Start with one question for each answer.")] = False,
    no_help: Annotated[bool, typer.Option(help="Visitors mark each wrong answer.")] = False,
) -> None:
    def rows() -> Iterator[list[str]]:
        for name, desk in desks(datasets):
            entries = desk.entries.drop_duplicates("group") if young else desk.entries
            yield [name, *trial(Desk(entries, desk.queries), model, decisions, no_help)]

    columns = "Rows", "Messages measured", "Found", "False alarms", "Found, with no more of them"
    print_table(["Desk", *columns], rows())


if __name__ == "__main__":
    typer.run(main)
