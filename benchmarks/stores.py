"""PostgreSQL beside the index of `benchmarks.scale`: python -m benchmarks.stores DATASETS"""

from pathlib import Path
from time import perf_counter

import psycopg
import typer

from benchmarks.generated import index_folder, new_questions
from benchmarks.postgres import postgres
from benchmarks.report import print_table
from benchmarks.scale import milliseconds
from qindex import Index

_ASKED = 1000
_SIZES = """select sum(pg_total_relation_size(oid)) filter (where relkind = 'r'),
                   pg_relation_size('qindex.texts_vector_idx')
            from pg_class where relnamespace = 'qindex'::regnamespace"""


def main(datasets: Path, model: str = "default", rows: int = 100_000) -> None:
    texts = new_questions(datasets, _ASKED + 200)
    asked, timed = texts[:_ASKED], texts[_ASKED:]
    with postgres() as server, Index.open(index_folder(model, rows), device="cpu") as embedded:
        start = perf_counter()
        with embedded.copy(server.url) as shared, psycopg.connect(server.url) as connection:
            seconds = perf_counter() - start
            both = zip(embedded.query_many(asked), shared.query_many(asked), strict=True)
            same = sum(one[0].id == other[0].id for one, other in both) / _ASKED
            ((whole, graph),) = connection.execute(_SIZES)
            figures = {
                "First match as in the folder": f"{same:.1%}",
                "`qindex copy` into it": f"{seconds:.0f} s",
                "`index.query`": f"{milliseconds(shared.query, timed[:100]):.1f} ms",
                "`index.add`": f"{milliseconds(shared.add_question, timed[100:]):.1f} ms",
                "Bytes a question": f"{whole / rows:,.0f}",
                "Of them, in the HNSW index": f"{graph / rows:,.0f}",
            }
    print_table(["PostgreSQL", ""], map(list, figures.items()))


if __name__ == "__main__":
    typer.run(main)
