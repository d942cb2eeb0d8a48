"""Which column holds each field of an entry: as told, as at the build, or inferred."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, islice
from typing import NamedTuple, Self

from qindex.errors import some_names
from qindex.io import roles
from qindex.io.roles import (
    ANSWER,
    BODY,
    EXPORT_HEADER,
    FIELDS,
    ID,
    METADATA_PREFIX,
    QUESTION,
    URL,
    WORDINGS,
    Role,
    asks,
    header_key,
    words_of,
)
from qindex.io.table import Table
from qindex.text import fold, storable

_ASKING = 0.3  # a column of questions has at least this share that look like one
_ANSWER_WORDS = 4
_BODY_WORDS = 12  # from here on, a "question" under a title is a post
_REPORTED = ("question", "id", "answer", "body", "url", "wordings")
_ARABIC = re.compile("[\u0621-\u064a]")
_CODE = re.compile(r"[A-Za-z#_-]{0,10}\d+|[\da-fA-F]{8}[\da-fA-F-]{16,28}")  # or a UUID
_NO_PROSE = re.compile(r'\S+://\S+$|\[\s*["{\[]')  # a link, or a list from JSON


@dataclass(frozen=True)
class Columns:
    """The user's choice of columns. qindex finds those left out, and "" stands for none."""

    question: str | None = None
    id: str | None = None
    answer: str | None = None
    body: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class Schema:
    """How an index reads a file. The empty one, of a new index, has everything inferred."""

    headers: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of each settled field
    metadata: Sequence[str] = ()
    trusted_id: str = ""  # the column that --id-column named, whose ids are no mere row numbers
    upgraded: bool = False  # from format 2, which did not record the ids that it made up

    @classmethod
    def parse(cls, stored: str, metadata: Sequence[str]) -> Self:
        return cls(**json.loads(stored), metadata=metadata)

    def stored(self) -> str:
        """Without the metadata's columns, which a store keeps apart."""
        return json.dumps({name: part for name, part in asdict(self).items() if name != "metadata"})

    def key(self, column: str | None) -> Role:
        """What marks the header of a file."""
        names = (*QUESTION.names, *self.headers.get("question", ()))
        return replace(QUESTION, names=names, chosen=column)


class Layout(NamedTuple):
    """A table's columns: by the field that each holds, or by its name in the metadata."""

    fields: dict[str, str]
    metadata: dict[str, str]


class _Column:
    """What the first cells of a column look like."""

    def __init__(self, name: str, cells: list[str]) -> None:
        filled, rows = list(filter(None, cells)), max(1, len(cells))
        texts = [cell for cell in filled if not _NO_PROSE.match(cell)]
        self.name = name
        self.words = sum(len(words_of(cell)) for cell in texts if " " in cell) / max(1, len(filled))
        self.asking = sum(map(asks, texts)) / rows
        self.arabic = sum(bool(_ARABIC.search(cell)) for cell in texts) > rows / 2
        self.prose = self.words >= 2 and len(set(filled)) > len(filled) / 2  # unlike categories
        self.codes = len(set(filled)) == rows and all(map(_CODE.fullmatch, filled))
        self.worded = not filled or (any(map(words_of, filled)) and not self.codes)


def layout_of(table: Table, chosen: Columns, schema: Schema) -> Layout:
    told = {name: _mapped(table, column) for name, column in asdict(chosen).items() if column}
    fields = {name: table.require(replace(FIELDS[name], chosen=told[name])) for name in told}
    columns, stored = _columns(table), _stored_names(table, schema)
    is_export = table.is_mapped or list(table.columns)[: len(EXPORT_HEADER)] == EXPORT_HEADER
    # The answer comes last, as it may be any prose, unless the build's name for it is here.
    built = _named(Role(tuple(schema.headers.get("answer", ()))), columns)
    for name in ("question", "id", *["answer"] * bool(built), "body", "url", "wordings", "answer"):
        if name in fields or (asdict(chosen).get(name) == "" and name != "question"):
            continue
        unused = [each for each in columns if each.name not in fields.values()]
        free = [each for each in unused if each.name not in stored]
        own = [each for each in free if each.name == name]
        if table.is_mapped or (is_export and own):
            found = own
        elif name in schema.headers:  # by the build's names, or the usual ones; never by content
            role = Role(tuple(schema.headers[name]))
            found = _named(role, free) or _named(FIELDS[name], free) or _named(role, unused)
            if name == "question" and len(table.columns) == 1:
                found = found or [each for each in free if _may_ask(each)]
        else:
            question = [each for each in columns if each.name == fields.get("question")]
            found = _inferred(name, table, free, question)
        if found:
            fields[name] = found[0].name

    metadata: dict[str, str] = {}
    for place, column in enumerate(table.columns, start=1):
        if column not in fields.values() and not roles.is_private(column):
            name = stored.get(column) or storable(column.removeprefix(METADATA_PREFIX))
            metadata[f"{name} ({place})" if name in metadata else name] = column
    unknown = any(each.name not in (*stored, *fields.values()) for each in columns)
    _check_fit(table, fields, unknown, chosen, schema)
    return Layout({name: fields[name] for name in _REPORTED if name in fields}, metadata)


def question_column(table: Table, chosen: str | None = None) -> str:
    return layout_of(table, Columns(chosen, "", "", "", ""), Schema()).fields["question"]


def promise(table: Table, key: Role) -> int:
    """2 if a table plainly has questions; 1 if perhaps, as a cover titled "Questions" may."""
    columns = _columns(table)
    named = _named(key, columns)
    found = named if key.chosen or not key.stems else named + _questions(columns)
    plain = len(table.columns) > 1 and any(each.worded for each in named)
    return bool(found) + (plain or any(each.asking >= _ASKING for each in found))


def _check_fit(
    table: Table, fields: dict[str, str], unknown: bool, chosen: Columns, schema: Schema
) -> None:
    """An update by id need not have the question, if it has no column `unknown` to the index."""
    built, width = schema.headers.get("question"), len(table.columns)
    updates = (built or schema.upgraded) and "id" in fields and not unknown and width > 1
    fits = "question" in fields or updates
    if built and not table.has_header and not chosen.question:
        known = {*chain(*schema.headers.values()), *schema.metadata}
        unnamed = sum(bool(re.fullmatch(r"column \d+", name)) for name in known)
        fits = fits and width in (1, unnamed)  # or its columns would be shifted
    if built and not fits:
        raise table.error(
            f"does not fit the index, whose questions came from '{built[0]}'", QUESTION
        )
    if not fits:
        others = ", and others with --id-column, --body-column, --answer-column or --url-column"
        raise table.error("has no column of questions", QUESTION, others)


def _stored_names(table: Table, schema: Schema) -> dict[str, str]:
    """Of the columns that the index has as metadata."""
    spellings = {fold(name): name for name in schema.metadata}
    return {
        column: column if column in schema.metadata else name
        for column in table.columns
        # An export has both `id` and `metadata.id`, of which only the second is metadata.
        if (name := spellings.get(fold(column))) and METADATA_PREFIX + name not in table.columns
        if not column.startswith(METADATA_PREFIX)
    }


def _columns(table: Table) -> list[_Column]:
    """Those that may hold a field."""
    rows = islice(table.plain_rows(), 500)
    sample = [{name: cell[:1000].strip() for name, cell in cells.items()} for _, cells in rows]
    return [
        _Column(name, [cells.get(name, "") for cells in sample])
        for name in table.columns
        if not name.startswith(METADATA_PREFIX) and not roles.is_private(name)
    ]


def _named(role: Role, columns: list[_Column]) -> list[_Column]:
    keys = [(header_key(each.name), each) for each in columns]
    return [each for wanted in role.keys for key, each in keys if key == wanted]


def _mapped(table: Table, column: str) -> str:
    """The user knows an export's columns by the product's own names."""
    if not table.is_mapped or column in table.columns:
        return column
    names = (name for name, role in FIELDS.items() if role.is_named(column))
    body = "body" if roles.is_body(column, True) else column
    return "question" if roles.is_title(column) else next(names, body)


def _inferred(
    name: str, table: Table, free: list[_Column], question: list[_Column]
) -> list[_Column]:
    """The columns that may hold a field, the likeliest first."""
    match name:
        case "question":
            if len(found := _questions(free)) > 1:
                rivals = some_names([each.name for each in found])
                raise table.error(f"could have its questions in any of {rivals}", QUESTION)
            return found
        case "id":
            return _ids(free, next(iter(table.columns), ""))
        case "answer":
            return _answers(free, question)
        case "body":
            return _bodies(free, question)
    return _named(FIELDS[name], free)


def _may_ask(column: _Column) -> bool:
    other = any(role.is_named(column.name) for role in (ID, URL, WORDINGS))
    return not (other or ANSWER.is_hinted(column.name))


def _questions(columns: list[_Column]) -> list[_Column]:
    """The likeliest column, or all that are equally so."""
    columns = list(filter(_may_ask, columns))
    columns = [each for each in columns if not roles.is_aspect(each.name)] or columns
    hinted = [each for each in columns if QUESTION.is_hinted(each.name)]
    named = _named(QUESTION, hinted)
    if titles := _titles_of_posts(columns):
        return titles
    if len(hinted) == 1 and named and named[0].worded:
        return named
    texts = [c for c in columns if c.prose or c.asking or (c in hinted and c.worded)] or named
    asking = max([_ASKING, *(each.asking / 2 for each in texts)])
    ranks = {
        each: (
            *(each in named and each.prose, each.asking >= asking, each.prose),
            *(each in named, each in hinted, roles.TITLE.is_named(each.name)),
            each.arabic,  # of a question and its translation
        )
        for each in texts
    }
    return [each for each in texts if ranks[each] == max(ranks.values())]


def _titles_of_posts(columns: list[_Column]) -> list[_Column]:
    """A title over a body is the question, though the body is the one that asks."""
    titles = [each for each in columns if roles.is_title(each.name) and each.words]
    titles = _named(roles.TITLE, titles)[:1] or titles[:1]
    bodies = _bodies([each for each in columns if each not in titles], titles)
    asked = [each for each in _named(QUESTION, columns) if each.worded]
    return titles if bodies and asked in ([], bodies[:1]) else []


def _bodies(columns: list[_Column], question: list[_Column]) -> list[_Column]:
    """The likeliest first."""
    titled = not _named(QUESTION, question)
    hinted = [each for each in columns if each.words and roles.is_body(each.name, titled)]
    long = [
        each
        for each in _named(QUESTION, columns)
        for title in question
        if roles.is_title(title.name) and title.prose
        if each.words >= max(_BODY_WORDS, 2 * title.words)
    ]
    return _named(BODY, columns) or long or sorted(hinted, key=lambda each: -each.words)


def _ids(columns: list[_Column], first: str) -> list[_Column]:
    # Further along, a column of distinct numbers is as likely to count views or name users.
    likely = (each for each in columns if each.name == first or QUESTION.is_hinted(each.name))
    return _named(ID, columns) or [c for c in likely if c.codes and not roles.is_aspect(c.name)]


def _answers(columns: list[_Column], question: list[_Column]) -> list[_Column]:
    """The likeliest first."""
    if named := _named(ANSWER, columns):  # a bilingual file has one in each language
        return sorted(named, key=lambda each: each.arabic != any(c.arabic for c in question))
    prose = [each for each in columns if each.prose and not roles.is_aspect(each.name)]
    hinted = [each for each in prose if ANSWER.is_hinted(each.name)]
    titled = not _named(QUESTION, question)
    unnamed = [
        each
        for each in prose
        if each.words >= _ANSWER_WORDS and each.asking < _ASKING
        if not QUESTION.is_hinted(each.name) and not roles.is_details(each.name, titled)
    ]
    return sorted(hinted or unnamed, key=lambda each: -each.words)
