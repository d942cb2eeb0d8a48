"""The routes of unanswered questions. Whoever may search may add one, and only writers see them."""

import hmac
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from qindex import limits
from qindex.errors import NotFoundError
from qindex.search.index import Index
from qindex.search.queries import Post
from qindex.search.unanswered import UnansweredGroup, Wording
from qindex.server.api import Text, Worker
from qindex.server.replies import problems
from qindex.server.review_api import Id
from qindex.server.shown import Shown

SHOWN_WORDINGS = 10  # of a group: no more than its owner will read before they are made public
_NEAREST = 3
_VISIT_SECONDS = 3600

EntryId = Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]

visitors, owner = APIRouter(), APIRouter()


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    q: Text = ""
    body: Text | None = None
    unhelpful_id: EntryId | None = Field(None, description="Of the entry that was no help")


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    wordings: list[Id] = Field(min_length=1, max_length=SHOWN_WORDINGS, description="Their ids")


class ToEntry(Decision):
    id: EntryId


class AsEntry(Decision):
    question: Text
    answer: str = Field(pattern=r"\S")


@dataclass(frozen=True)
class Kept:
    kept: bool


@dataclass(frozen=True)
class Group:
    id: str
    times: int
    last_asked: str
    wordings: list[Wording]
    unhelpful: list[Shown]
    nearest: list[Shown]


@dataclass(frozen=True)
class Groups:
    days: float | None  # for which this server keeps them
    total: int
    groups: list[Group]


@dataclass(frozen=True)
class Decided:
    """It is `unchanged` if the wordings had been decided on, or had expired."""

    outcome: Literal["added", "updated", "dismissed", "unchanged"]
    id: str | None = None  # of the entry


async def _is_on(request: Request) -> None:
    if not request.app.state.settings.unanswered_days:
        raise NotFoundError("This server keeps no questions. Start it with --keep-unanswered DAYS.")


@visitors.post(
    "/unanswered", dependencies=[Depends(_is_on)], responses=problems(404, 413, 422, 503)
)
async def report(work: Worker, request: Request, asked: Report) -> Kept:
    """Keep a finished question, if it finds no duplicate or the entry that it found was no help."""
    post, unhelpful = Post(asked.q, asked.body or ""), []
    found = await work.search(post, 1, None, None)
    if named := asked.unhelpful_id:
        unhelpful = await work.quick_read(lambda: _entries(work.index, [named]))
    if found.duplicate and not unhelpful:
        return Kept(False)
    await request.app.state.keeper.keep(
        post, unhelpful[0].id if unhelpful else None, _visit(request)
    )
    return Kept(True)


@owner.get("/unanswered/groups", responses=problems(422, 503))
async def groups(
    work: Worker,
    request: Request,
    start: Annotated[int, Query(ge=0, lt=2**62)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> Groups:
    """By meaning, the most asked first, each with the entries that are nearest to it now."""

    def listed() -> Groups:
        kept = work.index.unanswered.groups()
        shown = _with_entries(work.index, kept[start:][:limit])
        return Groups(request.app.state.settings.unanswered_days, len(kept), shown)

    return await work.slow_read(listed, request)


@owner.post("/unanswered/wordings", responses=problems(404, 413, 422, 503))
async def add_to_entry(work: Worker, new: ToEntry) -> Decided:
    """Make them wordings of the entry with this id."""
    made = await work.write(lambda: work.index.unanswered.add_to_entry(new.wordings, new.id))
    return Decided("updated", new.id) if made else Decided("unchanged")


@owner.post("/unanswered/entries", responses=problems(413, 422, 503))
async def add_as_entry(work: Worker, new: AsEntry) -> Decided:
    """Make an entry, with them as its wordings."""
    id = await work.write(
        lambda: work.index.unanswered.add_as_entry(new.wordings, new.question, new.answer)
    )
    return Decided("added" if id else "unchanged", id)


@owner.post("/unanswered/dismissals", responses=problems(413, 422, 503))
async def dismiss(work: Worker, new: Decision) -> Decided:
    made = await work.write(lambda: work.index.unanswered.dismiss(new.wordings))
    return Decided("dismissed" if made else "unchanged")


def _visit(request: Request) -> str:
    """The same for one browser within an hour, on any server with this token. It is not stored."""
    client = request.headers.get("x-forwarded-for") or (request.client and request.client.host)
    visit = f"{client} {request.headers.get('user-agent')} {time.time() // _VISIT_SECONDS}"
    return hmac.new(request.app.state.settings.token.encode(), visit.encode(), "sha256").hexdigest()


def _with_entries(index: Index, kept: list[UnansweredGroup]) -> list[Group]:
    posts = (Post(group.wordings[0].question, group.wordings[0].body or "") for group in kept)
    return [
        Group(
            group.id,
            group.times,
            group.last_asked,
            group.wordings[:SHOWN_WORDINGS],
            _entries(index, group.unhelpful_ids[:_NEAREST]),
            list(map(Shown.of, nearest)),
        )
        for group, nearest in zip(kept, index.query_many(posts, _NEAREST), strict=True)
    ]


def _entries(index: Index, ids: list[str]) -> list[Shown]:
    """Those that still exist."""
    found = []
    for id in ids:
        with suppress(NotFoundError):
            found.append(Shown.of(index.get(id)))
    return found
