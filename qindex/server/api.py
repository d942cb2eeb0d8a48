"""The routes that programs and the pages call."""

import secrets
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, ConfigDict, Field, field_validator

from qindex import limits
from qindex.markup import safe_html
from qindex.model.explanation import Explanation
from qindex.search.index import Entry
from qindex.search.queries import Post
from qindex.search.results import QueryResult
from qindex.server.replies import Json, problems
from qindex.server.work import Work
from qindex.text import normalise, split_punctuation

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Text = Annotated[str, Field(max_length=limits.SERVED_CHARACTERS)]
Matches = Annotated[int, Field(ge=1, le=limits.SERVED_MATCHES)]
Threshold = Annotated[float, Field(ge=0, le=1)]
_Value = str | bool | int | float | None
_Values = _Value | list[_Value]
_TYPING = "The question is unfinished, so it is not kept if it finds nothing"
_CONDITIONS = "COLUMN=VALUE, or with one of != < <= > >=, on the id or an exposed column"


async def _work(request: Request) -> Work:
    work: Work = request.app.state.work
    return work


def _is(given: Bearer, token: str | None) -> bool:
    """Only a header will do, never a cookie, so no other site's page can send it for a visitor."""
    if not (given and token):
        return False
    return secrets.compare_digest(given.credentials.encode(), token.encode())


async def may_read(request: Request, given: Bearer) -> None:
    settings = request.app.state.settings
    if not (_is(given, settings.token) or _is(given, settings.read_token)):
        detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def may_write(request: Request, given: Bearer) -> None:
    await may_read(request, given)
    if not _is(given, request.app.state.settings.token):
        raise HTTPException(403, "This token is only for reading. Send the one for writing.")


Worker = Annotated[Work, Depends(_work)]
anyone, readers, moderators = APIRouter(), APIRouter(), APIRouter()


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    q: Text = ""
    body: Text | None = Field(None, description="Of a post, whose title is then q")
    html: bool = Field(False, description="Give each match its answer sanitised, as answer_html")
    typing: bool = Field(False, description=_TYPING)
    k: Matches = 5
    threshold: Threshold | None = None
    where: str | list[str] | dict[str, _Values | dict[str, _Values]] | None = Field(
        None,
        description=_CONDITIONS,
        examples=[["topic=visas", "votes>=5"], {"topic": ["visas", "work"], "votes": {">=": 5}}],
    )

    @field_validator("where", mode="before")
    @classmethod
    def _few_values(cls, where: object) -> object:
        parts = [where]
        for _ in range(3):  # columns, operators, values
            parts = [inner for part in parts for inner in _parts_of(part)]
        if len(parts) > limits.SERVED_FILTER_VALUES:
            raise ValueError(f"a filter may have at most {limits.SERVED_FILTER_VALUES} values")
        return where


def _parts_of(value: object) -> list[object]:
    if isinstance(value, dict | list) and value:
        return list(value.values() if isinstance(value, dict) else value)
    return [value]


class Explain(BaseModel):
    model_config = ConfigDict(extra="forbid")

    q: Text
    match: Text | None = None


class Wording(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str
    wording: Text


class NewQuestion(BaseModel):
    """An update keeps whatever it leaves out. "" clears a field, and [] the wordings."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    question: str
    id: str | None = Field(None, max_length=limits.ID_CHARACTERS)
    answer: str | None = None
    body: str | None = None
    url: str | None = None
    wordings: list[Text] | None = None
    metadata: dict[str, str | bool | None] = {}


@dataclass(frozen=True)
class Stored:
    id: str
    outcome: Literal["added", "updated", "unchanged", "removed"]


@dataclass(frozen=True)
class Token:
    may: Literal["read", "write"]


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
    private: bool
    keeps_unanswered_days: float | None


@anyone.get("/health", responses=problems(503))
@anyone.head("/health", include_in_schema=False)
async def health(work: Worker, request: Request) -> Health:
    """200 while the index can be read, however long the queue is."""
    await work.check()
    settings = request.app.state.settings
    return Health("ok", settings.private, settings.unanswered_days)


@anyone.get("/token", dependencies=[Depends(may_read)], responses=problems(401))
async def token(request: Request, given: Bearer) -> Token:
    """What the token that is sent allows."""
    return Token("write" if _is(given, request.app.state.settings.token) else "read")


@readers.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(work: Worker) -> Response:
    """For Prometheus."""
    return Response(generate_latest(work.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@readers.get("/search", response_model=QueryResult, responses=problems(422, 503))
async def search(
    work: Worker,
    request: Request,
    q: Text,
    k: Matches = 5,
    threshold: Threshold | None = None,
    where: Annotated[
        list[str] | None, Query(description=_CONDITIONS, max_length=limits.SERVED_FILTER_VALUES)
    ] = None,
    typing: Annotated[bool, Query(description=_TYPING)] = False,
) -> Any:
    """As `qindex query --json`, with only the exposed metadata."""
    result = await work.search(post := Post(q, ""), k, threshold, where)
    if not (result.duplicate or typing):
        request.app.state.keeper.keep_if_wanted(post)
    return Json(result)


@readers.post("/search", response_model=QueryResult, responses=problems(413, 422, 503))
async def search_by_body(work: Worker, request: Request, asked: Search) -> Any:
    """As GET, but a proxy neither logs the question nor refuses it as too long a URL."""
    post = Post(asked.q, asked.body or "")
    result = await work.search(post, asked.k, asked.threshold, asked.where)
    if not (result.duplicate or asked.typing or asked.html):  # the pages say when one is finished
        request.app.state.keeper.keep_if_wanted(post)
    return Json(await work.quick_read(lambda: _with_html(result)) if asked.html else result)


def _with_html(result: QueryResult) -> dict[str, Any]:
    found = asdict(result)
    for match in found["matches"]:
        match["answer_html"] = match["answer"] and safe_html(match["answer"])
    return found


@readers.get("/explain", response_model=Explanation, responses=problems(422, 503))
async def explain_words(work: Worker, request: Request, q: Text, match: Text | None = None) -> Any:
    """As `qindex explain --json`, but with the words as they were typed."""
    if any(len(normalise(text).split()) > limits.EXPLAINED_WORDS for text in (q, match or "")):
        raise limits.past_limit("A question", limits.EXPLAINED_WORDS, "words", "Shorten it")
    found = await work.slow_read(lambda: work.index.explain(q, match), request)
    for each in found.questions:
        typed = {normalise(word): word for word in split_punctuation(each.question).split()}
        each.words[:] = [replace(word, word=typed.get(word.word, word.word)) for word in each.words]
    return Json(found)


@readers.post("/explain", response_model=Explanation, responses=problems(413, 422, 503))
async def explain_by_body(work: Worker, request: Request, asked: Explain) -> Any:
    return await explain_words(work, request, asked.q, asked.match)


@readers.get("/questions/{id:path}", responses=problems(404, 422, 503))
async def get_question(work: Worker, id: str) -> Entry:
    """With only the exposed metadata."""
    return await work.quick_read(lambda: work.index.get(id))


@moderators.post(
    "/questions", status_code=201, responses={200: {"model": Stored}, **problems(413, 422, 503)}
)
async def put_question(work: Worker, new: NewQuestion, response: Response) -> Stored:
    """Add a question, or update the one with this id."""
    made = await work.write(lambda: work.index.add_question(**new.model_dump()))
    if made.added:
        return Stored(made.added[0], "added")
    response.status_code = 200
    return Stored((made.updated or made.unchanged)[0], "updated" if made.updated else "unchanged")


@moderators.post("/wordings", responses=problems(404, 413, 422, 503))
async def add_wording(work: Worker, new: Wording) -> Stored:
    """Another way to ask the entry with this id."""
    made = await work.write(lambda: work.index.add_wording(new.id, new.wording))
    return Stored(new.id, "updated" if made.updated else "unchanged")


@moderators.delete("/wordings", responses=problems(404, 422, 503))
async def remove_wording(work: Worker, id: str, wording: Text) -> Stored:
    await work.write(lambda: work.index.remove_wording(id, wording))
    return Stored(id, "updated")


@moderators.delete("/questions/{id:path}", responses=problems(404, 422, 503))
async def remove_question(work: Worker, id: str) -> Stored:
    (removed,) = await work.write(lambda: work.index.remove(id))
    return Stored(removed, "removed")
