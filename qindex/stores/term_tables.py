"""The tables of the search by words: each text's terms, and how many texts have each term."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from qindex import sounds
from qindex.stores.sql import Sql
from qindex.stores.terms import terms_of

_LAST_CHARACTER = "\U0010ffff"


class TermTables(Sql):
    """Format 2 has none, so until it is upgraded it has no terms."""

    def term_counts(self, wanted: Iterable[str]) -> dict[str, int]:
        sql = f"select term, texts from term_counts where term {self.IN_LIST}"
        return {} if self.format == 2 else dict(self.run(sql, self.listed(wanted)))

    def terms_starting(self, start: str, limit: int) -> list[tuple[str, int]]:
        """Longer ones with their counts, the commonest first."""
        sql = """select term, texts from term_counts where term > ? and term < ?
                 order by texts desc, term limit ?"""
        return [] if self.format == 2 else self.run(sql, start, start + _LAST_CHARACTER, limit)

    def terms_sounding(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """By their `sounds.key_of`, the commonest first."""
        sql = f"select sound, term from term_counts where sound {self.IN_LIST}"
        found = defaultdict(list)
        if self.format > 2:
            for key, term in self.run(f"{sql} order by texts desc, term", self.listed(keys)):
                found[key].append(term)
        return dict(found)

    def terms(self, numbers: Iterable[int]) -> dict[int, str]:
        sql = f"select number, terms from text_terms where number {self.IN_LIST}"
        return dict(self.run(sql, self.listed(numbers)))

    def add_terms(self, texts: Mapping[int, str]) -> None:
        rows = [(number, terms_of(text)) for number, text in sorted(texts.items())]
        self.run_each("insert into text_terms (number, terms) values (?, ?)", rows)
        self._count_terms((held for _, held in rows), +1)

    def drop_terms(self, numbers: list[int]) -> None:
        sql = f"delete from text_terms where number {self.IN_LIST} returning terms"
        fewer = self._count_terms((held for (held,) in self.run(sql, self.listed(numbers))), -1)
        self.run(
            f"delete from term_counts where term {self.IN_LIST} and texts = 0", self.listed(fewer)
        )

    def _count_terms(self, texts: Iterable[str], sign: int) -> Iterable[str]:
        counts = Counter(" ".join(texts).split())
        self.run_each(
            """insert into term_counts (term, texts, sound) values (?, ?, ?)
               on conflict (term) do update set texts = term_counts.texts + excluded.texts""",
            ((term, sign * count, sounds.key_of(term)) for term, count in sorted(counts.items())),
        )
        return counts
