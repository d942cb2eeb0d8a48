"""The table of verdicts, and the keys that they are filed under."""

import hashlib
import uuid
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self, TypeAlias

from qindex.stores.sql import Sql
from qindex.text import FORMAT_2, normalise, storable

Keys: TypeAlias = tuple[str, str]

_DELETE = "delete from verdicts where key1 = ? and key2 = ?"


class Verdict(NamedTuple):
    question1: str
    question2: str
    duplicate: bool


class VerdictRecord(NamedTuple):
    """A verdict, with who gave it and when, where those are known."""

    question1: str
    question2: str
    duplicate: bool
    moderator: str | None
    judged: str | None  # in ISO 8601, UTC
    id: str  # a verdict that is changed gets another

    @classmethod
    def new(cls, verdict: Verdict, moderator: str | None = None, id: str | None = None) -> Self:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return cls(*verdict, moderator, now, id or uuid.uuid4().hex)

    @classmethod
    def read(cls, cells: Iterable[Any]) -> Self:
        first, second, duplicate, *rest = cells
        return cls(str(first), str(second), bool(duplicate), *rest)

    @property
    def verdict(self) -> Verdict:
        return Verdict(*self[:3])


def _digest(text: str, kind: bytes = b"") -> str:
    """What a verdict is filed under. It suits any model, and any length suits an SQL index."""
    return hashlib.blake2b(storable(text).encode(), digest_size=16, person=kind).hexdigest()


def _keys(first: str, second: str, kind: bytes = b"") -> Keys:
    one, other = sorted(_digest(text, kind) for text in (first, second))
    return one, other


def _exact_keys(first: str, second: str) -> Keys:
    return _keys(first, second, b"exact")


def verdict_keys(first: str, second: str) -> Keys:
    """A verdict holds for all spellings of a pair, unless its two are spellings of each other."""
    keys = _keys(normalise(storable(first)), normalise(storable(second)))
    return _exact_keys(first, second) if keys[0] == keys[1] else keys


class VerdictTable(Sql):
    def verdicts(self) -> list[Verdict]:
        return [record.verdict for record in self.verdict_records()]

    def verdict_records(self) -> list[VerdictRecord]:
        return self._records("true")

    def verdicts_on(self, questions: Iterable[str]) -> list[Verdict]:
        return [record.verdict for record in self._records_on(questions)]

    def verdict_record(self, first: str, second: str) -> VerdictRecord | None:
        """The one that holds for this pair."""
        for keys in (_exact_keys(first, second), verdict_keys(first, second)):
            if found := self._records("key1 = ? and key2 = ?", *keys):
                return found[0]
        return None

    def verdict_tally(self) -> tuple[int, str | None]:
        """How many there are, and the time of the latest."""
        latest = "null" if self.format == 2 else "max(judged)"
        ((count, judged),) = self.run(f"select count(*), {latest} from verdicts")
        return count, judged

    def put_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        self.put_verdict_records(map(VerdictRecord.new, verdicts))

    def put_verdict_records(self, records: Iterable[VerdictRecord]) -> None:
        """Two of them that disagree, on two spellings of one pair, each hold for its own.

        One that only repeats what is stored leaves that, with its moderator and its time.
        """
        filed: dict[Keys, VerdictRecord] = {}
        for record in records:
            keys, exact = verdict_keys(*record[:2]), _exact_keys(*record[:2])
            if filed.setdefault(keys, record).duplicate != record.duplicate:
                filed[keys if {*filed[keys][:2]} == {*record[:2]} else exact] = record
        exceptions = {_exact_keys(*each[:2]) for each in filed.values()} - filed.keys()
        self.run_each(_DELETE, exceptions)
        self.run_each(
            f"""insert into verdicts (key1, key2, {self._record_columns})
                values (?, ?, ?, ?, ?, ?, ?, ?) on conflict (key1, key2) do update set
                  duplicate = excluded.duplicate, moderator = excluded.moderator,
                  judged = excluded.judged, id = excluded.id
                where verdicts.duplicate <> excluded.duplicate""",
            ((*keys, *record) for keys, record in filed.items()),
        )

    def delete_verdict(self, first: str, second: str) -> bool:
        filings = _exact_keys(first, second), verdict_keys(first, second)
        return any(self.run(f"{_DELETE} returning key1", *keys) for keys in filings)

    def swap_verdict(self, old: VerdictRecord | None, new: VerdictRecord | None) -> None:
        """On one pair. A verdict on another spelling of it is left as it is."""
        if old and new:
            self.run(
                """update verdicts set duplicate = ?, moderator = ?, judged = ?, id = ?
                   where key1 in (?, ?) and id = ?""",
                *(*new[2:], _exact_keys(*old[:2])[0], verdict_keys(*old[:2])[0], old.id),
            )
        elif old:
            self.delete_verdict(*old[:2])
        elif new:
            self.put_verdict_records([new])

    def move_verdicts(self, edited: Mapping[str, str]) -> None:
        """Give those on each old text to its new one as well."""
        for record in self._records_on(edited) if edited else ():
            first, second = (edited.get(text, text) for text in record[:2])
            if first != second and (first, second) != record[:2]:
                if verdict_keys(first, second) == verdict_keys(*record[:2]):
                    self.delete_verdict(*record[:2])
                self.put_verdict_records([record._replace(question1=first, question2=second)])

    def forget_verdicts(self, removed: Collection[str], others: Iterable[str]) -> None:
        """Those on removed questions go, or pass to a spelling of them among the `others`."""
        if not (removed and (records := self._records_on(removed))):
            return
        staying: dict[str, list[str]] = {normalise(question): [] for question in removed}
        for question in others:
            staying.get(normalise(question), []).append(question)

        def heir(question: str, other: str) -> str | None:
            spellings = staying.get(normalise(question), [question])
            if question in spellings or (spellings and question not in removed):
                return question
            return spellings[0] if spellings and normalise(other) != normalise(question) else None

        for record in records:
            first, second = record[:2]
            one, other = heir(first, second), heir(second, first)
            if (one, other) != (first, second):
                self.delete_verdict(first, second)
                if one and other:
                    self.put_verdict_records([record._replace(question1=one, question2=other)])

    @property
    def _record_columns(self) -> str:
        since_format_2 = "null, null, key1 || key2" if self.format == 2 else "moderator, judged, id"
        return f"question1, question2, duplicate, {since_format_2}"

    def _records_on(self, questions: Iterable[str]) -> list[VerdictRecord]:
        filed_by = FORMAT_2.normalise if self.format == 2 else normalise
        typed = set(map(storable, questions))
        both = ((_digest(filed_by(text)), _digest(text, b"exact")) for text in typed)
        keys = self.listed({key for two in both for key in two})
        return self._records(f"key1 {self.IN_LIST} or key2 {self.IN_LIST}", keys, keys)

    def _records(self, test: str, *parameters: object) -> list[VerdictRecord]:
        sql = f"select {self._record_columns} from verdicts where {test} order by key1, key2"
        return list(map(VerdictRecord.read, self.run(sql, *parameters)))
