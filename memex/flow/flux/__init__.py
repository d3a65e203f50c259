"""Flux: Metafacture's language for chains of modules."""

import os
import re
from dataclasses import replace
from pathlib import Path

from memex.flow.context import Context
from memex.flow.errors import FlowError, ScriptError
from memex.flow.flux.plan import plan
from memex.flow.flux.running import run
from memex.flow.flux.syntax import parse
from memex.flow.module import Kind
from memex.flow.source import open_file


def run_file(path: str | Path, context: Context) -> None:
    try:
        with open_file(context, path) as source:
            script = source.read()
    except FlowError as error:
        raise ScriptError(error.cause, "A script is a text file in UTF-8.") from error
    # Only `*` hands variables on, as to a Fix file.
    for name in () if re.search(r"[(,]\s*\*", script) else context.variables:
        if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", script):
            print(f"{path} has no variable `{name}`, so its value is not used.", file=context.log)
    run_text(script, context, str(path), (context.folder / path).parent)


def run_text(script: str, context: Context, name: str = "flux", folder: Path | None = None) -> None:
    """`folder` is `FLUX_DIR`. Output files take their places only if every flow succeeds."""
    flux_dir = os.path.join(os.path.abspath(folder or context.folder), "")
    variables = {"FLUX_DIR": flux_dir, **context.variables}
    plans = plan(parse(script, name, variables), built_in_only=context.sandbox is not None)
    for each in plans:
        if each.gives is not Kind.NOTHING and not each.flow.target:
            warning = f"This flow gives {each.gives.value}, but no print or write takes them."
            print(f"{each.flow.place}: {warning}", file=context.log)
    with replace(context, variables=variables) as running:
        run(plans, running)
