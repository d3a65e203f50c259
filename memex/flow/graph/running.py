"""Move records through a graph in small batches, on one thread."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from memex.flow.graph.batch import Batch, Table
from memex.flow.graph.model import Break, Result, blaming
from memex.flow.graph.nodes.base import Context, Reader, Writer
from memex.flow.graph.plan import Link, Stage
from memex.flow.record import Fields
from memex.flow.sorting import Spool


class _Window:
    """Lets through the records from `skip` on, and at most `most` of them."""

    def __init__(self, skip: int, most: int | None) -> None:
        self._skip, self._left = skip, most

    @property
    def wanted(self) -> int | None:
        return None if self._left is None else self._left and self._skip + self._left

    def cut(self, records: Batch) -> Batch:
        if not self._skip and self._left is None:
            return records
        kept = records[self._skip : self.wanted]
        self._skip = max(0, self._skip - len(records))
        if self._left is not None:
            self._left -= len(kept)
        return kept


class _Collected:
    """All that has reached a writer."""

    def __init__(self, stage: Stage, context: Context) -> None:
        self._context = context
        self._spool = Spool(context.resources)
        self.fields = dict.fromkeys(_declared_fields(stage))

    def add(self, records: Batch) -> None:
        named = [records.columns] if isinstance(records, Table) else records
        if set().union(*named) - self.fields.keys():
            self.fields.update(dict.fromkeys(chain.from_iterable(named)))
        self._spool.add(records)

    def __iter__(self) -> Iterator[Batch]:
        for records in self._spool.lists():
            self._context.stop_if_aborted()
            yield records


def _declared_fields(stage: Stage) -> Iterator[str]:
    """What the metadata promises, so that even no records give a header."""
    for link in stage.inputs:
        while not link.shape and len(link.source.inputs) == 1 and link.source.node.type != "FIX":
            link = link.source.inputs[0]
        yield from link.shape.names if link.shape else ()


class Run:
    def __init__(self, stages: list[Stage], stop: Break | None, context: Context) -> None:
        self._stages, self._context = stages, context
        self._windows = {s: _Window(s.component.skiprows, s.component.maxrows) for s in stages}
        self._break = next((s for s in stages if stop and s.node.id == stop.node), None)
        self._preview_window = _Window(stop.offset, stop.rows) if stop else _Window(0, 0)
        self._preview: list[Fields] = []
        self._collected = {
            stage: _Collected(stage, context)
            for stage in stages
            if isinstance(stage.component, Writer) and not stop
        }
        self._wanting: set[Stage] = set()
        self._review()

    def finish(self) -> Result:
        for stage in self._stages:
            if stage in self._wanting:
                self._drain(stage)
        # Files first: they can still be withdrawn if a later writer fails, and a memex cannot.
        for stage in sorted(self._collected, key=lambda each: each.node.type == "MEMEX_WRITER"):
            records = self._collected[stage]
            assert isinstance(stage.component, Writer)
            self._context.stop_if_aborted()
            with blaming(stage.node.place, f"Node `{stage.node.id}`"):
                fields = list(records.fields)
                stage.count.outcome = stage.component.write(records, fields, self._context)
        self._context.stop_if_aborted()
        shapes = [link.shape for stage in self._stages for link in stage.outputs if link.shape]
        complaints = [each for shape in shapes for each in shape.complaints]
        return Result(
            nodes={stage.node.id: stage.count for stage in self._stages},
            warnings=list(dict.fromkeys(complaints)),
            preview=self._preview if self._break else None,
        )

    def _review(self) -> None:
        """Find the nodes whose records anything still waits for."""
        self._wanting.clear()
        for stage in reversed(self._stages):
            if stage is self._break:
                is_wanted = self._preview_window.wanted != 0
                is_wanted &= self._windows[stage].wanted != 0 or bool(stage.inputs)
            elif self._windows[stage].wanted == 0:
                is_wanted = False
            elif stage.outputs:
                is_wanted = any(link.target in self._wanting for link in stage.outputs)
            else:
                is_wanted = not self._break
            if is_wanted:
                self._wanting.add(stage)

    def _drain(self, stage: Stage) -> None:
        if stage is self._break and not isinstance(stage.component, Reader):
            return
        wanted = self._windows[stage].wanted
        with closing(stage.component.rest_in_batches(self._context, wanted)) as rest:
            while stage in self._wanting:
                self._context.stop_if_aborted()
                with blaming(stage.node.place, f"Node `{stage.node.id}`"):
                    records = next(rest, None)
                if records is None:
                    break
                # A list rather than recursion, so that a chain may be of any length.
                waiting = self._send(stage, records)
                while waiting:
                    self._context.stop_if_aborted()
                    waiting += self._deliver(*waiting.pop())

    def _deliver(self, link: Link, records: Batch) -> list[tuple[Link, Batch]]:
        stage, edge = link.target, link.edge
        if stage not in self._wanting:
            return []
        if stage is self._break:
            records = records[: self._preview_window.wanted]
        if link.shape:
            with blaming(edge.place, f"Edge from `{edge.source}` to `{edge.target}`"):
                records = link.shape.apply(records)
        stage.count.received += len(records)
        if stage is self._break:
            return self._show(records)
        with blaming(stage.node.place, f"Node `{stage.node.id}`"):
            return self._send(stage, stage.component.take(records, self._context))

    def _send(self, stage: Stage, records: Batch) -> list[tuple[Link, Batch]]:
        records = self._windows[stage].cut(records)
        stage.count.sent += len(records)
        if self._windows[stage].wanted == 0:
            self._review()
        if stage is self._break:
            return self._show(records)
        if records and stage in self._collected:
            self._collected[stage].add(records)
        return [(link, records) for link in reversed(stage.outputs) if records]

    def _show(self, records: Batch) -> list[tuple[Link, Batch]]:
        self._preview += self._preview_window.cut(records)
        self._review()
        return []
