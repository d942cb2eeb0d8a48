"""PostgreSQL's own part of the SQL, and pgvector's search."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from pgvector import HalfVector
from psycopg import errors

from qindex.stores.postgres_server import Connection
from qindex.stores.rows import ID_FIELD, Cells, Filter
from qindex.stores.session import FEW_TEXTS, INDEX_FORMAT, Session
from qindex.stores.terms import Query
from qindex.types import Floats, Integers

_MIN_EF_SEARCH, _MAX_EF_SEARCH = 200, 1000  # the second is pgvector's limit
_FEW_VALUES = 100
TERM_VECTOR = "array_to_tsvector(string_to_array(terms, ' '))"  # no parser has a say


def _is_long(where: Filter) -> bool:
    """As a range of dates may be. To send it with every search would cost more than the search."""
    return any(len(cells.values) > _FEW_VALUES for cells in where.values())


class PostgresSession(Session):
    IN_LIST = "= any(?)"
    CELL = "coalesce(metadata ->> ?, '')"

    def __init__(self, connection: Connection, location: str) -> None:
        super().__init__(location, INDEX_FORMAT)
        self.connection = connection

    def run(self, sql: str, *parameters: object) -> list[Any]:
        cursor = self.connection.execute(sql.replace("?", "%s"), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self.connection.cursor().executemany(sql.replace("?", "%s"), rows)

    def listed(self, values: Iterable[object]) -> list[object]:
        return list(values)

    def empty(self, table: str) -> None:
        """Only truncating frees the file at once. But it must not wait behind a backup."""
        try:
            with self.connection.transaction():
                self.run(f"lock {table} nowait")
                self.run(f"truncate {table}")
        except (errors.LockNotAvailable, errors.InsufficientPrivilege):
            super().empty(table)

    def pack(self, vectors: Floats) -> Iterable[HalfVector]:
        return map(HalfVector, vectors)

    def unpack(self, stored: Sequence[HalfVector]) -> Floats:
        return np.stack([vector.to_numpy() for vector in stored]).astype(np.float32)

    def nearest(
        self, vectors: Floats, count: int, where: Filter, radius: float | None = None
    ) -> Integers:
        nearest = np.full((len(vectors), count), -1)
        in_sql = not where or not (_is_long(where) or self.has_parts)
        for row, vector in zip(nearest, vectors, strict=True):
            found = (self._nearest if in_sql else self._nearest_allowed)(vector, count, where)
            row[: len(found)] = found
        return nearest

    def postings(
        self, queries: Sequence[Query], limit: int, where: Filter, numbers: range
    ) -> list[list[int]]:
        if not where or _is_long(where) or self.has_parts:
            return super().postings(queries, limit, where, numbers)
        return [each.tolist() for each in self._postings(queries, limit, numbers, where)]

    def _postings(
        self,
        queries: Sequence[Query],
        limit: int | None,
        numbers: range,
        where: Filter | None = None,
    ) -> list[Integers]:
        test, parameters = self.row_test(where or {})
        # The offset keeps the planner from reading all of the filter's rows for each query.
        kept = f"""and exists (select from questions
                               where (text = number or position = -number) and {test} offset 0)"""
        matches = [" & ".join("('" + "' | '".join(word) + "')" for word in q) for q in queries]
        # Adding 0 keeps it from going by the primary key.
        sql = f"""select array(select number from text_terms where {TERM_VECTOR} @@ query
                               and number + 0 >= ? and number + 0 < ? {kept if where else ""}
                               limit ?)
                  from unnest(?::text[]::tsquery[]) as query"""
        found = self.run(sql, numbers.start, numbers.stop, *parameters, limit, matches)
        return [np.array(held, np.int64) for (held,) in found]

    def _cell_test(self, column: str, cells: Cells) -> tuple[str, list[object]]:
        values = cells.values
        if column == ID_FIELD or cells.negated or "" in values or len(values) > _FEW_VALUES:
            return super()._cell_test(column, cells)
        held = [json.dumps({column: value}, ensure_ascii=False) for value in values]
        return "metadata @> any(?::text[]::jsonb[])", [held]  # which has an index

    def _nearest_allowed(self, vector: Floats, count: int, where: Filter) -> list[int]:
        allowed = self.text_ids_where(where)
        if len(allowed) > FEW_TEXTS:
            wanted = min(2 * count * self.meta.next_text // len(allowed), _MAX_EF_SEARCH)
            found = np.array(self._nearest(vector, wanted, {}), np.int64)
            if len(kept := found[np.isin(found, allowed)]) >= count:
                return list(kept[:count])
        sql = """select number from texts join json_array_elements_text(?::json) as allowed
                 on number = allowed::bigint order by (vector <-> ?) + 0, number limit ?"""
        exact = self.run(sql, json.dumps(allowed.tolist()), HalfVector(vector), count)
        return [text_id for (text_id,) in exact]

    def _nearest(self, vector: Floats, count: int, where: Filter) -> list[int]:
        test, parameters = self.row_test(where)
        kept = f"where number in (select text from questions where {test})" if where else ""

        def ordered_by(distance: str) -> list[int]:
            sql = f"select number from texts {kept} order by {distance} limit ?"
            return [text_id for (text_id,) in self.run(sql, *parameters, HalfVector(vector), count)]

        many = f"select 1 from questions where {test} limit 1 offset {FEW_TEXTS}"
        if not where or self.run(many, *parameters):
            # Unless the scan is iterative, it stops after ef_search rows, before any filter.
            self.run(
                """select set_config('hnsw.ef_search', ?, true),
                          set_config('hnsw.iterative_scan', 'strict_order', true)""",
                str(min(max(_MIN_EF_SEARCH, 2 * count), _MAX_EF_SEARCH)),
            )
            if len(found := ordered_by("vector <-> ?")) == count:
                return found
        return ordered_by("(vector <-> ?) + 0, number")  # exact, since no index has this order
