"""`Graph`: put one together or load it, check it, run it."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from memex.flow.errors import Place, suggestion
from memex.flow.graph.description import describe_graph
from memex.flow.graph.model import Break, Edge, Field, Metadata, Node, Result, refusal
from memex.flow.graph.nodes.base import Context
from memex.flow.graph.plan import Stage, plan
from memex.flow.graph.running import Run
from memex.flow.graph.xml_format import read_graph


class Graph:
    def __init__(
        self,
        name: str = "",
        properties: Mapping[str, str] | None = None,
        *,
        folder: str | os.PathLike[str] = "",
        open_memex: Callable[[], Any] | None = None,
    ) -> None:
        """Relative paths start at `folder`. `Memex.graph` supplies `open_memex`."""
        self.name = name
        self.properties = {name: str(value) for name, value in (properties or {}).items()}
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.metadata: dict[str, Metadata] = {}
        self.break_node: Break | None = None
        self._folder, self._open_memex = Path(folder), open_memex
        self._aborted = threading.Event()

    def load(self, file: str | os.PathLike[str]) -> Self:
        """Add what an XML file declares. Properties that the graph has already win."""
        declared = read_graph(Path(file), self.properties)
        self.name = self.name or declared.name
        self.properties = declared.properties
        self.break_node = declared.break_node or self.break_node
        for node in declared.nodes:
            _register(self.nodes, node.id, node, "Node")
        for metadata in declared.metadata:
            _register(self.metadata, metadata.name, metadata, "DataRecord")
        self.edges += declared.edges
        return self

    def new_node(self, id: str, type: str, /, **attributes: Any) -> Node:
        given = {
            k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in attributes.items()
        }
        node = Node(id, type.upper(), given)
        _register(self.nodes, id, node, "Node")
        return node

    def new_metadata(self, name: str, *fields: Field | str) -> Metadata:
        metadata = Metadata(name, [Field(f) if isinstance(f, str) else f for f in fields])
        _register(self.metadata, name, metadata, "DataRecord")
        return metadata

    def link(self, source: Node | str, target: Node | str, metadata: Metadata | str = "") -> Edge:
        name = metadata if isinstance(metadata, str) else metadata.name
        self.edges.append(Edge(_id(source), _id(target), name))
        return self.edges[-1]

    def set_break_node(self, node: Node | str | None, offset: int = 0, rows: int = 10) -> None:
        """Make `run` preview what reaches the node, and write nothing. None undoes it."""
        self.break_node = None if node is None else Break(_id(node), offset, rows)

    def init(self) -> Self:
        """Raise `ScriptError` if the graph is wrong. `run` checks so too."""
        with self._planned():
            return self

    def run(self) -> Result:
        """Files are replaced only if the whole graph succeeds."""
        try:
            with self._planned() as (stages, context):
                result = Run(stages, self.break_node, context).finish()
                context.resources.close()
                if not self.break_node:
                    context.drafts.commit()
                return result
        finally:
            self._aborted.clear()

    def abort(self) -> None:
        """From any thread: make the current run, or else the next, raise `Interrupted`."""
        self._aborted.set()

    def dump(self) -> str:
        """The nodes in the order in which they finish, their edges and the metadata."""
        with self._planned() as (stages, _):
            return describe_graph(self.name, stages, self.metadata.values(), self.break_node)

    @contextmanager
    def _planned(self) -> Iterator[tuple[list[Stage], Context]]:
        context = Context(
            folder=self._folder,
            variables=self.properties,
            open_memex=self._open_memex,
            aborted=self._aborted,
        )
        # Discards also what a Fix script has written, unless `run` has committed it.
        with ExitStack() as outer, context.resources:
            outer.callback(context.drafts.discard)
            stages = plan(self.nodes.values(), self.edges, self.metadata, context)
            if (stop := self.break_node) and stop.node not in self.nodes:
                cause = f"There is no node `{stop.node}` to break at."
                raise refusal(stop.place, cause, suggestion(stop.node, self.nodes))
            if stop and min(stop.offset, stop.rows) < 0:
                raise refusal(stop.place, "The offset and the rows cannot be negative.")
            yield stages, context


def _id(node: Node | str) -> str:
    return node if isinstance(node, str) else node.id


def _register(known: dict[str, Any], name: str, item: Node | Metadata, kind: str) -> None:
    if name in known:
        first: Place | None = known[name].place
        other = f"The first is in line {first.line}." if first else ""
        raise refusal(item.place, f"A second {kind} is called `{name}`.", other)
    known[name] = item
