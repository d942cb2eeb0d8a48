"""What a desk's owner gains: python -m benchmarks.unanswered DATASETS [--decisions 100]

A random half of a desk's traffic is searched, and what finds no duplicate is kept. The labels stand
in for the owner, who takes the top group each time, and ticks its wordings of the commonest label.
The other half is measured before and after.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from benchmarks.quality.tasks import Desk
from benchmarks.report import percent, print_table
from benchmarks.written import dev_groups
from qindex import Index
from qindex.search.queries import Post
from qindex.server.unanswered_api import SHOWN_WORDINGS

_WRITTEN = "camping", "gym", "photography", "weddings"
_MEASURES = "Found", "False alarms", "Wrong entry"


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


def outcomes(index: Index, traffic: pd.DataFrame, label_of: dict[str, str]) -> pd.DataFrame:
    """For each message, whether each measure came true, or nothing where it does not apply."""
    rows, covered = [], set(label_of.values())
    for label, found in zip(traffic.group, index.query_many(traffic.question), strict=True):
        right = found.duplicate and label_of[found[0].id] == label
        alarm = any(match.duplicate for match in found)
        wrong = found.duplicate and not right
        rows.append([right if label else None, None if label in covered else alarm, wrong])
    return pd.DataFrame(rows, columns=list(_MEASURES), dtype=float)


def trial(desk: Desk, model: str, decisions: int, no_help: bool) -> pd.DataFrame:
    traffic = desk.queries.sample(frac=1, random_state=1)
    seen, unseen = traffic[::2], traffic[1::2]
    label_of = {str(id): label for id, label in enumerate(desk.entries.group, start=1)}
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(desk.entries.question, folder, model=model, device="cpu") as index,
    ):
        before = outcomes(index, unseen, label_of)
        visit(index, seen, label_of, no_help)
        for _ in range(decisions):
            decide(index, seen, label_of)
        return before.join(outcomes(index, unseen, label_of), rsuffix=" after")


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
            found = trial(Desk(entries, desk.queries), model, decisions, no_help)
            shares = found.mean().map(percent)
            changes = (f"{shares[each]} → {shares[f'{each} after']}" for each in _MEASURES)
            yield [name, f"{len(entries):,}", f"{len(found):,}", *changes]

    print_table(["Desk", "Rows", "Messages measured", *_MEASURES], rows())


if __name__ == "__main__":
    typer.run(main)
