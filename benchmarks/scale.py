"""Cost against corpus size: python -m benchmarks.scale DATASETS [--model NAME] [--rows N]...

The indexes are left in indexes/benchmarks, for the benchmarks of the service.
"""

import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Annotated, NamedTuple, TypeVar

import typer

from benchmarks.generated import corpus_file, index_folder, new_questions
from benchmarks.report import print_table
from benchmarks.speed import QUESTION, Cost, cost

Result = TypeVar("Result")

_ROUNDS = 7
_ASKED = 500


class Warm(NamedTuple):
    add: float
    query: float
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
        vectors = {text: matcher.encode([matcher.form(text)]) for text in texts[:20]}
        search = milliseconds(lambda text: store.flat.search(vectors[text], 50), vectors)
        both = zip(index.query_many(texts[:_ASKED]), exact.query_many(texts[:_ASKED]), strict=True)
        return Warm(add, query, search, sum(a[0].id == b[0].id for a, b in both) / _ASKED)


def apart(work: Callable[..., Result], *arguments: object) -> Result:
    """In another process, since this one's memory would count in that of each later command."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def measure(datasets: Path, model: str, rows: int) -> dict[str, str]:
    folder, corpus = index_folder(model, rows), apart(corpus_file, datasets, rows)

    def run(*arguments: str) -> Cost:
        return cost("-m", "qindex", *arguments, "--index", str(folder), "--device", "cpu")

    shutil.rmtree(folder, ignore_errors=True)
    build = run("build", str(corpus), "--model", model)
    sizes = {file.suffix: file.stat().st_size / 1e6 for file in folder.iterdir()}
    cold = [
        (run("query", QUESTION), run("add", "--question", f"{QUESTION} {number}"))
        for number in range(_ROUNDS)
    ]
    query, add = (median(each.seconds for each in side) for side in zip(*cold, strict=True))
    opened = apart(warm, folder, datasets)
    return {
        "Build": f"{build.seconds:.1f} s",
        "Its peak memory": f"{build.megabytes:,.0f} MB",
        "The FAISS file": f"{sizes['.faiss']:,.0f} MB",
        "The whole folder": f"{sum(sizes.values()):,.0f} MB",
        "`qindex query`": f"{query:.2f} s",
        "`qindex add`": f"{add:.2f} s",
        "`index.query`": f"{opened.query:.1f} ms",
        "`index.add`": f"{opened.add:.1f} ms",
        "Exact FAISS, the search alone": f"{opened.exact_search:.1f} ms",
        "First match as with exact search": f"{opened.same_first:.1%}",
    }


def main(
    datasets: Path, model: str = "default", rows: Annotated[list[int] | None, typer.Option()] = None
) -> None:
    cost("-m", "qindex", "compare", "a", "b", "--model", model)  # compiles it, on a first use
    found = {count: measure(datasets, model, count) for count in rows or [10_000, 100_000]}
    names = next(iter(found.values()))
    print_table(
        ["Questions", *(f"{count:,}" for count in found)],
        ([name, *(each[name] for each in found.values())] for name in names),
    )


if __name__ == "__main__":
    typer.run(main)
