"""The `fix` command of Flux."""

from collections.abc import Iterator
from typing import Annotated

from memex.flow.context import Context
from memex.flow.fix.compiler import Strictness
from memex.flow.fix.script import Script
from memex.flow.module import Kind, module
from memex.flow.record import Fields


@module("fix", Kind.RECORD, Kind.RECORD)
def fix(
    records: Iterator[Fields],
    context: Context,
    script: Annotated[str, "a file whose name ends in .fix, or else Fix text"] = "",
    *,
    strictness: Annotated[Strictness, "what an error ends"] = "process",
    strictness_handles_process_exceptions: Annotated[
        bool, "let strictness decide on all errors, not only on wrong types"
    ] = False,
    repeated_fields_to_entities: Annotated[bool, "make repeats members of one entity"] = False,
    entity_member_name: Annotated[str, "the name of such a member"] = "%d",
) -> Iterator[Fields]:
    """Transform each record with a Fix script."""
    is_file = script.endswith(".fix")
    compiled = Script(
        None if is_file else script,
        context,
        file=script if is_file else None,
        name=f"{context.place}: inline Fix" if context.place else "inline Fix",
        strictness=strictness,
        handles_process_errors=strictness_handles_process_exceptions,
        member_name=entity_member_name if repeated_fields_to_entities else None,
    )
    context.asks.is_wanted = compiled.needs
    return _transformed(records, compiled)


def _transformed(records: Iterator[Fields], script: Script) -> Iterator[Fields]:
    with script:
        for record in map(script, records):
            if record is not None:
                yield record
