"""Build the planned flows from their modules, and run them in turn."""

import shutil
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from memex.errors import Interrupted, MemexError, describe
from memex.flow import registry
from memex.flow.context import Context, Demand
from memex.flow.errors import FlowError, Place, ScriptError
from memex.flow.flux.ahead import read_ahead
from memex.flow.flux.plan import Plan, Step
from memex.flow.fork import Branch, copies_of, fork
from memex.flow.module import Kind
from memex.flow.record import regathered
from memex.flow.source import Chunks, Source, open_stream


def run(plans: list[Plan], context: Context) -> None:
    # Other packages' modules, and a memex, may start threads or hold locks.
    may_fork = context.may_fork and all(_is_built_in(plan.steps) for plan in plans)
    wormholes = {
        plan.flow.source.text: (plan, Branch(partial(_chain, plan.steps, context, True)))
        for plan in plans
        if plan.flow.source
    }
    flows = [
        (plan, _chain(plan.steps, context, False, _start(plan, context), _split(plan, may_fork)))
        for plan in plans
        if not plan.flow.source
    ]
    feeders = Counter(plan.flow.target.text for plan in plans if plan.flow.target)

    def deliver(plan: Plan, results: Iterable[Any], is_last: bool) -> None:
        if not plan.flow.target:
            deque(results, maxlen=0)
            return
        name = plan.flow.target.text
        receiver, branch = wormholes[name]
        for result in results:
            deliver(receiver, branch.push(result), False)
        feeders[name] -= is_last
        if not feeders[name]:
            deliver(receiver, branch.finish(), True)

    with ExitStack() as stack:
        for _, branch in wormholes.values():
            stack.callback(branch.abandon)
        for plan, results in flows:
            with _located(plan.flow.place, FlowError):
                deliver(plan, results, True)


def _is_built_in(steps: list[Step]) -> bool:
    return all(
        registry.is_built_in(step.module.name) and all(map(_is_built_in, step.branches))
        for step in steps
    )


def _split(plan: Plan, may_fork: bool) -> Step | None:
    """The decoder up to which a flow only reads files, if a Fix follows it."""
    names = [step.module.name for step in plan.steps]
    for number, step in enumerate(plan.steps if may_fork and plan.flow.text else ()):
        if step.branches or step.module.name == "open-http":
            break
        if step.module.gives is Kind.RECORD:
            return step if "open-file" in names[:number] and "fix" in names[number:] else None
    return None


def _start(plan: Plan, context: Context) -> Iterator[Any]:
    if plan.flow.text is None:
        yield open_stream("standard input", context.stdin or sys.stdin.buffer)
    else:
        yield plan.flow.text


def _chain(
    steps: list[Step],
    context: Context,
    is_ordered: bool,
    items: Iterator[Any],
    split: Step | None = None,
) -> Iterator[Any]:
    """`is_ordered` says that the items may be records made by `record.in_order`.

    The steps up to `split` run in a process of their own.
    """
    asks = Demand()
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        module, place = step.module, step.command.place
        if module.takes is Kind.RECORD and not module.keeps_order and is_ordered:
            items, is_ordered = map(regathered, items), False
        own = replace(
            context,
            variables=context.variables if step.command.takes_variables else {},
            ahead=read_ahead if step is split else iter,
            place=place,
            keep_order=following is None or following.module.keeps_order,
            asks=asks,
            asked=(asks := Demand()),
        )
        with _located(place, ScriptError):
            items = _guarded(module.function(items, own, **step.options), place)
        if step is split and not module.reads_ahead:
            items = _guarded(read_ahead(items), place)
        if module.gives is Kind.RECORD and (module.keeps_order or module.takes is not Kind.RECORD):
            is_ordered = own.keep_order or (is_ordered and module.takes is Kind.RECORD)
        if step.branches:
            chains = [partial(_chain, branch, context, is_ordered) for branch in step.branches]
            items, is_ordered = fork(items, chains, _copies), True
    return items


def _copies(item: Any, count: int) -> Iterator[Any]:
    if not isinstance(item, Source):
        yield from copies_of(item, count)
        return
    with tempfile.TemporaryFile() as copy:
        with item.reading():
            shutil.copyfileobj(item.stream, copy)
        for _ in range(count):
            copy.seek(0)
            yield Source(item.name, Chunks(copy.read, lambda: None).buffered(), item.encoding)


def _guarded(items: Iterator[Any], place: Place) -> Iterator[Any]:
    with _located(place, FlowError):
        yield from items


@contextmanager
def _located(place: Place, kind: type[FlowError]) -> Iterator[None]:
    try:
        yield
    except FlowError as error:
        error.place = error.place or place
        raise
    except (BrokenPipeError, Interrupted):
        raise
    except RecursionError:
        raise kind("The data is nested too deeply.", place=place) from None
    except UnicodeEncodeError as error:
        cause = f"{error.encoding} has no way to write {error.object[error.start]!a}."
        raise kind(cause, place=place) from error
    except (MemexError, OSError) as error:
        raise kind(describe(error), place=place) from error
    except ValueError as error:
        raise kind(str(error), place=place) from error
