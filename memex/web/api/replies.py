"""What all routes share: the library, JSON replies and errors, and their OpenAPI schemas."""

import pathlib
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, FastAPI, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import Struct
from pydantic import BaseModel, ValidationError

from memex.facade.memex import Memex
from memex.files.staging import Workspace

M = TypeVar("M", bound=BaseModel)

_REFERENCE = "#/components/schemas/{name}"
_described: list[Any] = []


class Refusal(Struct):
    error: str
    remedy: str


async def _library(request: Request) -> Memex:
    memex: Memex = request.app.state.memex
    return memex


Library = Annotated[Memex, Depends(_library)]


def _scratch(memex: Library) -> Iterator[pathlib.Path]:
    with Workspace(memex.home.staging) as folder:
        yield folder


# A folder that lasts until the reply has been sent.
Scratch = Annotated[pathlib.Path, Depends(_scratch)]
Id = Annotated[str, Path(description="A document's id, or any unique start of it.")]
# SQLite and Tantivy count in 64 bits.
LARGEST = 2**31


def is_api(request: Request) -> bool:
    path: str = request.scope["path"]
    return path.startswith("/api/") or path == "/_in"


def query_of(request: Request, model: type[M]) -> M:
    """For a route that must be quick: FastAPI inspects each parameter anew for each request."""
    try:
        return model.model_validate(dict(request.query_params))
    except ValidationError as error:
        found = [each | {"loc": ("query", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(found) from None


def takes(model: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that calls `query_of`."""
    fields = model.model_json_schema()["properties"].items()
    return {"parameters": [{"name": name, "in": "query", "schema": s} for name, s in fields]}


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def problem(status: int, cause: str, remedy: str = "") -> Response:
    return reply(Refusal(cause.encode(errors="replace").decode(), remedy), status)


def gives(kind: Any) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for one of the library's types or a media type."""
    content = {kind: {}} if isinstance(kind, str) else _json(kind)
    refusal = {"description": "The cause, and what to do.", "content": _json(Refusal)}
    return {200: {"content": content}, "4XX": refusal, 503: refusal}


def describe_api(app: FastAPI) -> None:
    """Add what FastAPI cannot see, the library's types and the token, to the OpenAPI document."""
    own = app.openapi

    def openapi() -> dict[str, Any]:
        document = own()
        _, schemas = msgspec.json.schema_components(_described, ref_template=_REFERENCE)
        document["components"]["schemas"] |= _with_plain_arrays(schemas)
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]


def _with_plain_arrays(schema: Any) -> Any:
    """A pair of numbers as an array of two: not all tools can read a tuple's schema."""
    if not isinstance(schema, dict):
        return schema
    first, *others = schema.get("prefixItems", [None])
    if others and all(other == first for other in others):
        return {key: v for key, v in schema.items() if key != "prefixItems"} | {"items": first}
    return {key: _with_plain_arrays(value) for key, value in schema.items()}


def _json(kind: Any) -> dict[str, Any]:
    _described.append(kind)
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    return {"application/json": {"schema": schema}}
