"""Which columns hold the questions, ids and answers: by name, or else by content."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from qindex.errors import QindexError, some_names
from qindex.io import roles
from qindex.io.content import Profile, is_aspect, words_of
from qindex.io.table import Role, Table, header_key

_ASKING = 0.3  # a column of questions has at least this share that look like one
_ANSWER_WORDS = 4


@dataclass(frozen=True)
class Columns:
    """The user's choice of columns. qindex finds those left out, and "" stands for none."""

    question: str | None = None
    id: str | None = None
    answer: str | None = None

    @property
    def question_role(self) -> Role:
        return replace(roles.QUESTION, chosen=self.question)


class ColumnFinder:
    def __init__(self, table: Table, chosen: Columns | None = None) -> None:
        self._table, self._names = table, table.columns
        self._profile = cache(lambda place: Profile.of(table.sample[place]))
        chosen = chosen or Columns()
        self._given = chosen
        wanted = {roles.QUESTION: chosen.question, roles.ID: chosen.id, roles.ANSWER: chosen.answer}
        self._chosen = {
            role: table.require(replace(role, chosen=name)) for role, name in wanted.items() if name
        }

    def question(self) -> int:
        if roles.QUESTION in self._chosen:
            return self._chosen[roles.QUESTION]
        places = self._question_candidates()
        if len(places) > 1:
            rivals = some_names([self._names[at] for at in places])
            raise self._table.error(f"could have its questions in any of {rivals}", roles.QUESTION)
        if not places:
            raise self._table.error("has no column of questions", roles.QUESTION)
        return places[0]

    def plainly_has_questions(self) -> bool:
        """Unlike a cover sheet, which may be titled "Questions"."""
        try:
            at = self.question()
        except QindexError:
            return any(self._profile(at).asking >= _ASKING for at in self._free())
        named = bool(self._chosen) or roles.QUESTION.is_named(self._names[at])
        return self._profile(at).asking >= _ASKING or (
            named and len(self._names) > 1 and self._worded(at)
        )

    def id(self, question: int) -> int | None:
        if roles.ID in self._chosen:
            return self._chosen[roles.ID]
        free = [] if self._given.id == "" else self._free(question)
        if named := self._named(roles.ID, free):
            return named[0]
        # Further along, a column of distinct numbers is as likely to count views or name users.
        likely = (at for at in free if at == 0 or roles.QUESTION.is_hinted(self._names[at]))
        codes = (at for at in likely if self._profile(at).codes and not is_aspect(self._names[at]))
        return next(codes, None)

    def answer(self, question: int, id_place: int | None) -> int | None:
        if roles.ANSWER in self._chosen:
            return self._chosen[roles.ANSWER]
        free = [] if self._given.answer == "" else self._free(question, id_place)
        if named := self._named(roles.ANSWER, free):
            arabic = self._profile(question).arabic > 0.5  # a bilingual file has one in each
            return min(named, key=lambda at: (self._profile(at).arabic > 0.5) != arabic)
        prose = [at for at in free if self._profile(at).prose and not is_aspect(self._names[at])]
        hinted = [at for at in prose if roles.ANSWER.is_hinted(self._names[at])]
        unnamed = [
            at
            for at in prose
            if self._profile(at).words >= _ANSWER_WORDS
            and self._profile(at).asking < _ASKING
            and not roles.QUESTION.is_hinted(self._names[at])
            and not roles.DETAILS.is_named(self._names[at])
        ]
        return max(hinted or unnamed, key=lambda at: self._profile(at).words, default=None)

    def _question_candidates(self) -> list[int]:
        names, profile = self._names, self._profile
        places = [
            at
            for at in self._free()
            if not roles.ID.is_named(names[at]) and not roles.ANSWER.is_hinted(names[at])
        ]
        places = [at for at in places if not is_aspect(names[at])] or places
        hinted = [at for at in places if roles.QUESTION.is_hinted(names[at])]
        if len(hinted) == 1 and roles.QUESTION.is_named(names[hinted[0]]) and self._worded(*hinted):
            return hinted
        places = [
            at
            for at in places
            if profile(at).prose or profile(at).asking or (at in hinted and self._worded(at))
        ] or [at for at in hinted if roles.QUESTION.is_named(names[at])]
        asking = max([_ASKING, *(profile(at).asking / 2 for at in places)])
        tests: list[Callable[[int], bool]] = [
            lambda at: roles.QUESTION.is_named(names[at]) and profile(at).prose,
            lambda at: profile(at).asking >= asking,
            lambda at: profile(at).prose,
            lambda at: roles.QUESTION.is_named(names[at]),
            lambda at: at in hinted,
            lambda at: roles.TITLE.is_named(names[at]),
            lambda at: profile(at).arabic > 0.5,  # of a question and its translation
        ]
        for test in tests:
            places = list(filter(test, places)) or places
        return places

    def _worded(self, place: int) -> bool:
        filled = list(filter(None, self._table.sample[place]))
        return not filled or (any(map(words_of, filled)) and not self._profile(place).codes)

    def _free(self, *taken: int | None) -> list[int]:
        return [
            at
            for at, name in enumerate(self._names)
            if at not in (*taken, *self._chosen.values())
            and not name.startswith(roles.METADATA_PREFIX)
        ]

    def _named(self, role: Role, places: list[int]) -> list[int]:
        keys = {at: header_key(self._names[at]) for at in places}
        return [at for key in role.keys for at in places if keys[at] == key]
