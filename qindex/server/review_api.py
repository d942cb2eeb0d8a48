"""The routes of verdicts and of the review. All need the token for writing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from qindex.search.dealing import HAND, Progress
from qindex.search.moderation import ConflictError
from qindex.search.review import Kind, ReviewPage
from qindex.server.api import Text, Worker
from qindex.server.replies import Json, problems
from qindex.server.shown import Shown
from qindex.server.work import Work
from qindex.stores.verdicts import VerdictRecord

_ID = r"^[\w-]{1,64}$"
Id = Annotated[str, Field(pattern=_ID)]
PathId = Annotated[str, Path(pattern=_ID, description="Any that the client makes up for it")]
Start = Annotated[int, Query(ge=0, lt=2**62)]

router = APIRouter()


class Pair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question1: str
    question2: str


class Verdict(Pair):
    duplicate: bool


class Record(Verdict):
    moderator: str | None
    judged: str | None
    id: str


class Verdicts(BaseModel):
    verdicts: list[Record]


class Change(Pair):
    duplicate: bool | None = Field(description="null deletes the verdict")
    moderator: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)
    ]
    replaces: Id | None = Field(None, description="The id of the verdict that may be overruled")


class Standing(BaseModel):
    verdict: Record | None


class Conflict(BaseModel):
    detail: str
    verdict: Record


class Holding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Kind = "doubtful"
    pairs: list[Id] = Field(
        [], max_length=2 * HAND, description="Those to keep, if they still wait"
    )


@dataclass(frozen=True)
class Dealt:
    id: str
    first: Shown
    second: Shown
    score: float


@dataclass(frozen=True)
class Hand:
    pairs: list[Dealt]
    progress: Progress


@dataclass(frozen=True)
class Outcome:
    outcome: Literal["stored", "removed"]


_OF_A_CHANGE: dict[int | str, dict[str, Any]] = {
    200: {"model": Standing},
    409: {"model": Conflict, "description": "The pair has another verdict, which is left"},
    **problems(413, 422, 503),
}


@router.get("/verdicts", response_model=Verdicts, responses=problems(422, 503))
async def list_verdicts(
    work: Worker,
    request: Request,
    q: Text = "",
    start: Start = 0,
    limit: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
) -> Any:
    """The latest first: all, or those with each word of `q` in a question or a moderator's name."""

    def listed() -> Json:
        records = work.index.moderation.records(q)[start:][:limit]
        return Json({"verdicts": [record._asdict() for record in records]})

    return await work.slow_read(listed, request)


@router.post("/verdicts", responses=problems(413, 422, 503))
async def set_verdict(work: Worker, new: Verdict) -> Outcome:
    """Overrule the model for a pair, and any earlier verdict on it."""
    await work.write(lambda: work.index.set_verdict(new.question1, new.question2, new.duplicate))
    return Outcome("stored")


@router.delete("/verdicts", responses=problems(404, 422, 503))
async def clear_verdict(work: Worker, question1: str, question2: str) -> Outcome:
    await work.write(lambda: work.index.clear_verdict(question1, question2))
    return Outcome("removed")


@router.get("/review/pairs", response_model=ReviewPage, responses=problems(422, 503))
async def review(
    work: Worker,
    request: Request,
    kind: Kind = "doubtful",
    start: Start = 0,
) -> Any:
    """Pairs that have no verdict yet. Ask again from `next` until it is null."""
    return Json(await work.slow_read(lambda: work.index.review(kind, start), request))


@router.put("/review/changes/{id}", responses=_OF_A_CHANGE)
async def change_verdict(work: Worker, id: PathId, new: Change) -> Json:
    """Give, change or delete a verdict. However often it is sent, it is made once."""
    pair, moderation = (new.question1, new.question2), work.index.moderation
    return await _changed(
        work, lambda: moderation.change(id, pair, new.duplicate, new.moderator, new.replaces)
    )


@router.post("/review/changes/{id}/undo", responses=_OF_A_CHANGE)
async def undo_change(work: Worker, id: PathId, pair: Pair) -> Json:
    """Take back that change and no other, whether or not it has arrived."""
    return await _changed(
        work, lambda: work.index.moderation.undo(id, (pair.question1, pair.question2))
    )


@router.put("/review/hands/{id}", responses=problems(413, 422, 503))
async def deal(work: Worker, id: PathId, holding: Holding) -> Hand:
    """A few pairs that no other hand has, for 90 seconds, and the counts."""
    hand = await work.write(
        lambda: work.index.moderation.dealer.deal(holding.kind, id, holding.pairs)
    )
    pairs = [Dealt(p.id, Shown.of(p.first), Shown.of(p.second), p.score) for p in hand.pairs]
    return Hand(pairs, hand.progress)


@router.delete("/review/hands/{id}", responses=problems(422, 503))
async def release(work: Worker, id: PathId) -> Outcome:
    await work.write(lambda: work.index.moderation.dealer.release(id))
    return Outcome("removed")


@router.post("/review/scan", responses=problems(422, 503))
async def scan(work: Worker, request: Request, kind: Kind = "doubtful") -> Outcome:
    """Look for pairs to deal among the next few questions. Call it while a hand `wants_scan`."""
    await work.slow_read(lambda: work.index.moderation.dealer.scan(kind), request)
    return Outcome("stored")


@router.put("/review/skips/{id}", responses=problems(422, 503))
async def skip(work: Worker, id: Id) -> Outcome:
    """Put a dealt pair aside, for every moderator."""
    await work.write(lambda: work.index.moderation.dealer.skip(id))
    return Outcome("stored")


@router.delete("/review/skips/{id}", responses=problems(422, 503))
async def unskip(work: Worker, id: Id) -> Outcome:
    await work.write(lambda: work.index.moderation.dealer.skip(id, skipped=False))
    return Outcome("removed")


@router.delete("/review/skips", responses=problems(422, 503))
async def unskip_all(work: Worker, kind: Kind = "doubtful") -> Outcome:
    await work.write(lambda: work.index.moderation.dealer.unskip_all(kind))
    return Outcome("removed")


async def _changed(work: Work, change: Callable[[], VerdictRecord | None]) -> Json:
    try:
        standing = await work.write(change)
    except ConflictError as conflict:
        return Json({"detail": str(conflict), "verdict": conflict.standing._asdict()}, 409)
    return Json({"verdict": standing and standing._asdict()})
