"""What a moderator's verdicts give: python -m benchmarks.moderation [--verdicts 600]

A site has half the families of the dev domains, and their labels stand in for its moderator. The
other half, which it never sees, is the help desk that is measured.
"""

import tempfile
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

import typer

from benchmarks.quality.systems import Qindex
from benchmarks.quality.tasks import Desk
from benchmarks.report import percent, print_table
from benchmarks.speed import cost
from benchmarks.written import dev_groups
from qindex import Index, QindexError
from qindex.search.review import Kind, ReviewPair


def queue(index: Index, kind: Kind) -> Iterator[ReviewPair]:
    start: int | None = 0
    while start is not None:
        page = index.review(kind, start)
        yield from page.pairs
        start = page.next


def main(model: str = "default", verdicts: int = 600, precision: float = 0.6) -> None:
    rows = dev_groups().sample(frac=1, random_state=1)
    on_site = rows.family.isin(rows.family.unique()[::2])
    site, desk = rows[on_site], Desk.of_families(rows[~on_site].sort_index())
    group = dict(zip(site.question, site.family + site.group, strict=True))
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(site.question, folder, model=model, device="cpu") as index,
    ):
        in_turn = chain.from_iterable(zip_longest(queue(index, "doubtful"), queue(index, "groups")))
        for pair in islice(filter(None, in_turn), verdicts):
            first, second = pair.first.question, pair.second.question
            index.set_verdict(first, second, group[first] == group[second])
        adapted = str(Path(folder, "adapted"))
        cost("-m", "qindex", "train", "--index", folder, "--from", model, "--out", adapted)
        systems = {"Before": Qindex(model), "`train --from`": Qindex(adapted)}
        try:
            threshold = index.calibrate(precision=precision).threshold
            systems[f"`calibrate --precision {precision}`"] = Qindex(model, threshold)
        except QindexError as refusal:
            print(f"`calibrate` refused. {refusal}\n")
        print_table(
            [f"With {index.info().verdicts} verdicts", "Hit@1", "Found", "False alarms", "F1"],
            (
                [name, *map(percent, desk.measure(desk.ask(each), each.threshold).values())]
                for name, each in systems.items()
            ),
        )


if __name__ == "__main__":
    typer.run(main)
