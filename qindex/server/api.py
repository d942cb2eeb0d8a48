"""The routes that programs and the pages call."""

import asyncio
import secrets
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from qindex import limits
from qindex.model.explanation import Explanation
from qindex.model.matcher import require_words
from qindex.search.changes import Changes
from qindex.search.results import QueryResult
from qindex.search.review import Kind, ReviewPage
from qindex.server.replies import Json
from qindex.server.work import SearchOptions, Work
from qindex.text import normalise, split_punctuation

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Text = Annotated[str, Query(max_length=limits.SERVED_CHARACTERS)]


async def _work(request: Request) -> Work:
    work: Work = request.app.state.work
    return work


async def _needs_token(request: Request, given: Bearer) -> None:
    """Only a header will do, never a cookie, so no other site's page can send it for a visitor."""
    token = request.app.state.settings.token.encode()
    if not (given and secrets.compare_digest(given.credentials.encode(), token)):
        detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def needs_token_if_private(request: Request, given: Bearer) -> None:
    if request.app.state.settings.private:
        await _needs_token(request, given)


Worker = Annotated[Work, Depends(_work)]
anyone = APIRouter()
readers = APIRouter(dependencies=[Depends(needs_token_if_private)])
moderators = APIRouter(dependencies=[Depends(_needs_token)])


class NewQuestion(BaseModel):
    """An update keeps the answer and the metadata that it leaves out. "" clears one."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    question: str
    id: str | None = Field(None, max_length=limits.ID_CHARACTERS)
    answer: str | None = None
    metadata: dict[str, str | bool | None] = {}


class NewVerdict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question1: str
    question2: str
    duplicate: bool


class Stored(BaseModel):
    id: str
    outcome: str


@anyone.get("/health")
@anyone.head("/health", include_in_schema=False)
async def health(work: Worker, request: Request) -> dict[str, str | bool]:
    """200 while the index can be read, however long the queue is."""
    await asyncio.to_thread(lambda: work.index.matcher)
    return {"status": "ok", "private": request.app.state.settings.private}


@readers.get("/search", response_model=QueryResult)
async def search(
    work: Worker,
    q: Text,
    k: Annotated[int, Query(ge=1, le=limits.SERVED_MATCHES)] = 5,
    threshold: Annotated[float | None, Query(ge=0, le=1)] = None,
    where: Annotated[list[str] | None, Query(description="COLUMN=VALUE", max_length=100)] = None,
) -> Any:
    """As `qindex query --json`."""
    require_words(q)
    return Json(await work.search(q, SearchOptions(k, threshold, tuple(where or ()))))


@readers.get("/explain", response_model=Explanation)
async def explain_words(work: Worker, request: Request, q: Text, match: Text | None = None) -> Any:
    """As `qindex explain --json`, but with the words as they were typed."""
    if any(len(normalise(text).split()) > limits.EXPLAINED_WORDS for text in (q, match or "")):
        raise limits.past_limit("A question", limits.EXPLAINED_WORDS, "words", "Shorten it")
    found = await work.aside(lambda: work.index.explain(q, match), request)
    for each in found.questions:
        typed = {normalise(word): word for word in split_punctuation(each.question).split()}
        each.words[:] = [replace(word, word=typed.get(word.word, word.word)) for word in each.words]
    return Json(found)


@moderators.post("/questions", status_code=201, responses={200: {"model": Stored}})
async def put_question(work: Worker, new: NewQuestion, response: Response) -> Stored:
    """Add a question, or update the one with this id."""
    made: Changes = await work.write(lambda: work.index.add_question(**new.model_dump()))
    if made.added:
        return Stored(id=made.added[0], outcome="added")
    response.status_code = 200
    outcome = "updated" if made.updated else "unchanged"
    return Stored(id=(made.updated or made.unchanged)[0], outcome=outcome)


@moderators.delete("/questions/{id:path}")
async def remove_question(work: Worker, id: str) -> Stored:
    (removed,) = await work.write(lambda: work.index.remove(id))
    return Stored(id=removed, outcome="removed")


@moderators.post("/verdicts")
async def set_verdict(work: Worker, new: NewVerdict) -> dict[str, str]:
    """Overrule the model for a pair."""
    await work.write(lambda: work.index.set_verdict(new.question1, new.question2, new.duplicate))
    return {"outcome": "stored"}


@moderators.delete("/verdicts")
async def clear_verdict(work: Worker, question1: str, question2: str) -> dict[str, str]:
    await work.write(lambda: work.index.clear_verdict(question1, question2))
    return {"outcome": "removed"}


@moderators.get("/review/pairs", response_model=ReviewPage)
async def review(
    work: Worker,
    request: Request,
    kind: Kind = "doubtful",
    start: Annotated[int, Query(ge=0, lt=2**62)] = 0,
) -> Any:
    """Pairs that have no verdict yet. Ask again from `next` until it is null."""
    return Json(await work.aside(lambda: work.index.review(kind, start), request))
