"""Binds, which decide how often their body runs, and on what."""

from itertools import islice, zip_longest

from memex.flow.fix.paths import Path
from memex.flow.fix.run import Block, Run
from memex.flow.fix.values import Hash, ProcessError, Step, as_list, mismatch
from memex.flow.fix.vocabulary import Options, bind

# A loop also runs over what its body appends, which might never end.
MAX_GROWTH = 100_000


@bind
def list_(run: Run, body: Block, *, path: Path, var: str | None = None) -> Step:
    read, run_body = path.read, body.run
    if var is None:
        return _each_as_record(run, path, run_body)
    name = run.path(var).text

    def step(record: Hash) -> None:
        elements = read(record)
        if elements is None:
            return
        if type(elements) is not list:
            record[name] = elements
            run_body(record)
            record.pop(name, None)
            return
        most = len(elements) + MAX_GROWTH
        for element in islice(elements, most):
            record[name] = element
            run_body(record)
            record.pop(name, None)
        if len(elements) > most:
            raise ProcessError("The loop keeps adding to the list that it runs over.")

    return step


def _each_as_record(run: Run, path: Path, run_body: Step) -> Step:
    def step(record: Hash) -> None:
        elements, outer = as_list(path.read(record)), (run.record_id, run.rejected)
        run.record_id = None
        try:
            for position, element in enumerate(elements[:]):
                if type(element) is not dict:
                    raise mismatch("Hash", element)
                inner = dict(element)
                run_body(inner)
                elements[position] = inner
        finally:
            # The element was the record, so a rejection was its own.
            run.record_id, run.rejected = outer

    return step


@bind
def list_as(run: Run, body: Block, lists: Options) -> Step:
    readers = {run.path(name).text: run.path(path).read for name, path in lists.items()}

    def step(record: Hash) -> None:
        found = {name: v for name, read in readers.items() if (v := read(record)) is not None}
        for elements in zip_longest(*(as_list(value)[:] for value in found.values())):
            for name, element in zip(found, elements, strict=True):
                if element is None:
                    record.pop(name, None)
                else:
                    record[name] = element
            body.run(record)
        for name in found:
            record.pop(name, None)

    return step


@bind
def once(run: Run, body: Block, name: str | None = None) -> Step:
    def step(record: Hash) -> None:
        if name not in run.done_once:
            run.done_once.add(name)
            body.run(record)

    return step


@bind
def put_macro(run: Run, body: Block, defaults: Options, name: str) -> Step:
    def step(record: Hash) -> None:
        run.macros[name] = body, defaults

    return step
