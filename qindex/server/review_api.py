"""The routes of verdicts and of the review. All need the token for writing."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict

from qindex.search.review import Kind, ReviewPage
from qindex.server.api import Worker
from qindex.server.replies import Json, problems

router = APIRouter()


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question1: str
    question2: str
    duplicate: bool


class Record(Verdict):
    moderator: str | None
    judged: str | None
    id: str


class Verdicts(BaseModel):
    verdicts: list[Record]


@dataclass(frozen=True)
class Outcome:
    outcome: Literal["stored", "removed"]


@router.get("/verdicts", response_model=Verdicts, responses=problems(503))
async def list_verdicts(work: Worker, request: Request) -> Any:
    def listed() -> Json:
        return Json({"verdicts": [each._asdict() for each in work.index.moderation.records()]})

    return await work.slow_read(listed, request)


@router.post("/verdicts", responses=problems(413, 422, 503))
async def set_verdict(work: Worker, new: Verdict) -> Outcome:
    """Overrule the model for a pair."""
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
    start: Annotated[int, Query(ge=0, lt=2**62)] = 0,
) -> Any:
    """Pairs that have no verdict yet. Ask again from `next` until it is null."""
    return Json(await work.slow_read(lambda: work.index.review(kind, start), request))
