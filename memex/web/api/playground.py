"""The route that tries a Flux script on its panes."""

from typing import Annotated

import anyio
from anyio import to_thread
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from memex.flow.playground import Played, play
from memex.web.api.replies import gives, reply

SECONDS = 5


class Panes(BaseModel, extra="forbid"):
    """The script knows the other two as the files `inputFile` and `transformationFile`."""

    flux: str
    input_file: Annotated[str, Field(alias="inputFile")] = ""
    transformation_file: Annotated[str, Field(alias="transformationFile")] = ""


def router() -> APIRouter:
    routes = APIRouter(tags=["Playground"])
    # Runs wait their turn, and take no thread from the searches meanwhile.
    one_at_a_time = anyio.CapacityLimiter(1)

    @routes.post("/playground", responses=gives(Played))
    async def playground(panes: Panes) -> Response:
        """Run a script with no access to files, addresses or documents. Its failure is `error`."""
        arguments = (panes.flux, panes.input_file, panes.transformation_file, SECONDS)
        return reply(await to_thread.run_sync(play, *arguments, limiter=one_at_a_time))

    return routes
