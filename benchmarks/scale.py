"""Cost against corpus size: python -m benchmarks.scale DATASETS [--case MODEL:ROWS]...

The indexes are left in indexes/benchmarks, for the benchmarks of the service.
"""

import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Annotated, NamedTuple, TypeAlias, TypeVar

import typer

from benchmarks.generated import corpus_file, index_folder, new_questions
from benchmarks.report import print_table
from benchmarks.speed import QUESTION, Cost, compile_model, cost

Result = TypeVar("Result")

_ROUNDS = 7
_ASKED = 500
_CASES = ["default:10000", "default:100000", "fast:10000", "fast:100000", "fast:1000000"]
_FORMATS = {
    "Build, s": ",.1f",
    "Its peak memory, MB": ",.0f",
    "The FAISS file, MB": ",.0f",
    "The whole folder, MB": ",.0f",
    "`qindex query`, s": ".2f",
    "`qindex add`, s": ".2f",
    "`index.query`, ms": ".1f",
    "`index.add`, ms": ".1f",
    "Exact FAISS, the search alone, ms": ".1f",
    "First match as with exact search": ".1%",
}
_PLOTTED = ["Build, s", "Its peak memory, MB", "`qindex query`, s"]

Figures: TypeAlias = dict[tuple[str, int], dict[str, float]]  # by model and rows


class Warm(NamedTuple):
    query: float
    add: float
    exact_search: float  # FAISS alone
    same_first: float


def milliseconds(work: Callable[[str], object], texts: Iterable[str]) -> float:
    def timed(text: str) -> float:
        start = perf_counter()
        work(text)
        return 1000 * (perf_counter() - start)

    return median(map(timed, texts))


def warm(folder: Path, datasets: Path) -> Warm:
    from benchmarks.exact import ExactStore
    from qindex import Index

    texts, added = new_questions(datasets, _ASKED + 100), list[str]()
    with Index.open(folder, device="cpu") as index:
        query = milliseconds(index.query, texts[:200])
        add = milliseconds(lambda text: added.extend(index.add([text]).added), texts[_ASKED:])
        index.remove(added)
        exact = Index(store := ExactStore(folder), matcher := index.matcher)
        vectors = {text: matcher.encode([matcher.normalise(text)]) for text in texts[:20]}
        search = milliseconds(lambda text: store.flat.search(vectors[text], 50), vectors)
        both = zip(index.query_many(texts[:_ASKED]), exact.query_many(texts[:_ASKED]), strict=True)
        return Warm(query, add, search, sum(a[0].id == b[0].id for a, b in both) / _ASKED)


def apart(work: Callable[..., Result], *arguments: object) -> Result:
    """In another process, since this one's memory would count in that of each later command."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def measure(datasets: Path, model: str, rows: int) -> dict[str, float]:
    folder, corpus = index_folder(model, rows), apart(corpus_file, datasets, rows)

    def run(*arguments: str) -> Cost:
        return cost("-m", "qindex", *arguments, "--index", str(folder), "--device", "cpu")

    compile_model(model)
    shutil.rmtree(folder, ignore_errors=True)
    build = run("build", str(corpus), "--model", model)
    sizes = {file.suffix: file.stat().st_size / 1e6 for file in folder.iterdir()}
    cold = [
        (run("query", QUESTION), run("add", "--question", f"{QUESTION} {number}"))
        for number in range(_ROUNDS)
    ]
    query, add = (median(each.seconds for each in side) for side in zip(*cold, strict=True))
    stored = sizes.get(".faiss", 0), sum(sizes.values())
    figures = *build, *stored, query, add, *apart(warm, folder, datasets)
    return dict(zip(_FORMATS, figures, strict=True))


def draw(found: Figures, picture: Path) -> None:
    from matplotlib.figure import Figure

    from qindex.nsurl.figures import save

    figure = Figure((9, 3), dpi=110, layout="constrained")
    for axes, name in zip(figure.subplots(1, len(_PLOTTED)), _PLOTTED, strict=True):
        for model in dict.fromkeys(model for model, _ in found):
            points = {rows: each[name] for (of, rows), each in found.items() if of == model}
            axes.plot(list(points), list(points.values()), marker="o", label=model)
        axes.set(title=name.replace("`", ""), xlabel="Questions", xscale="log")
    figure.axes[0].set(yscale="log")
    for axes in figure.axes[1:]:
        axes.set(ylim=(0, 1.1 * axes.dataLim.ymax))
    figure.axes[0].legend()
    save(figure, picture)


def main(
    datasets: Path,
    case: Annotated[list[str] | None, typer.Option()] = None,
    picture: Path = Path("docs/figures/scale.png"),
) -> None:
    found = {
        (model, int(rows)): measure(datasets, model, int(rows))
        for model, rows in (each.rsplit(":", 1) for each in case or _CASES)
    }
    print_table(
        ["", *(f"`{model}`, {rows:,}" for model, rows in found)],
        (
            [name, *(f"{each[name]:{how}}" for each in found.values())]
            for name, how in _FORMATS.items()
        ),
    )
    draw(found, picture)


if __name__ == "__main__":
    typer.run(main)
