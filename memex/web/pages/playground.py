"""The playground for Flux and Fix."""

import tomllib
from pathlib import Path

from fastapi import APIRouter, Request, Response

from memex.web.api.playground import SECONDS
from memex.web.pages.render import render

router = APIRouter()

EXAMPLES = tomllib.loads(Path(__file__).with_name("playground.toml").read_text("utf-8"))


@router.get("/playground")
def playground_page(request: Request) -> Response:
    return render(request, "playground.html", examples=EXAMPLES, seconds=SECONDS)
