"""python -m benchmarks.quality DATASETS [--system NAME]... [--set NAME]... [--pairs FILE]

Answers are kept in models/quality. Delete it after a change to how qindex ranks or scores.
"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.quality.results import Result
from benchmarks.quality.sets import CALIBRATION, DEV, TEST, Set, labelled_file
from benchmarks.quality.systems import PEERS, Qindex, system_named
from benchmarks.report import percent, print_table
from qindex.errors import QindexError

_MODELS = "open", "q2q", "fast"
_SETS = {"test": list(TEST.values()), "dev": list(DEV.values())}
_SETS |= {name: [each] for name, each in (TEST | DEV).items()}


def print_tables(systems: list[str], results: dict[Set, list[Result]]) -> None:
    dev = [each for each in results if each in DEV.values()]
    for title, sets in (("Test", [each for each in results if each not in dev]), ("Dev", dev)):
        rows = [
            [f"{each.title}: {measure}", *(result.cell(measure) for result in results[each])]
            for each in sets
            for measure in each.measures
        ]
        if rows:
            print_table([title, *systems], rows)
            print()
    for desk in (each for each in results if each.by_kind):
        columns = [result.by_kind() for result in results[desk]]
        print_table(
            [f"{desk.title}, by kind (queries)", *systems],
            ([kind, *(percent(column[kind]) for column in columns)] for kind in columns[0]),
        )
        print()


def draw_reliability(results: dict[Set, list[Result]], picture: Path) -> None:
    """Of the default model, if it was measured on every set that has a calibration error."""
    wanted, default = (
        [each for each in TEST.values() if CALIBRATION in each.measures],
        Qindex("default"),
    )
    scored = {
        each.title: result.outcomes
        for each in wanted
        for result in results.get(each, [])
        if result.system.key == default.key
    }
    if len(scored) == len(wanted):
        from qindex.nsurl import charts, figures

        figures.save(charts.reliability(scored), picture)


def main(
    datasets: Path,
    system: Annotated[
        list[str] | None, Option(help=f"A model's name or folder, or {', '.join(PEERS)}.")
    ] = None,
    names: Annotated[list[str] | None, Option("--set", help=", ".join(_SETS))] = None,
    pairs: Annotated[Path | None, Option(help="Also count the right verdicts on these.")] = None,
    picture: Path = Path("docs/figures/reliability.png"),
) -> None:
    """qindex has its shipped threshold. A peer gets one for each set, chosen on dev data."""
    if unknown := set(names or ()) - set(_SETS):
        raise typer.BadParameter(f"No set is named {min(unknown)}. Give one of {', '.join(_SETS)}.")
    sets = [each for name in names or ("test", "dev") for each in _SETS[name]]
    sets += [labelled_file(pairs)] if pairs else []
    systems = {name: system_named(name) for name in system or (*_MODELS, *PEERS)}
    results: dict[Set, list[Result]] = {each: [] for each in sets}
    for name, measured in systems.items():
        for each, found in results.items():
            print(f"{name}: {each.title}", file=sys.stderr)
            found.append(Result.of(measured, each, datasets))
    print_tables(list(systems), results)
    draw_reliability(results, picture)


if __name__ == "__main__":
    try:
        typer.run(main)
    except QindexError as error:
        sys.exit(str(error))
