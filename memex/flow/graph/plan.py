"""Check a graph, and wire its nodes in the order in which they finish."""

import heapq
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from memex.errors import MemexError, UsageError
from memex.flow.errors import ScriptError, suggestion
from memex.flow.graph.metadata import Shape, shape_for
from memex.flow.graph.model import Count, Edge, Metadata, Node, blaming, refusal
from memex.flow.graph.nodes.base import Component, Context, Given, Reader, Writer
from memex.flow.graph.nodes.catalogue import TYPES
from memex.flow.graph.nodes.writers import FileWriter
from memex.flow.graph.properties import expand
from memex.flow.graph.values import as_truth


class Stage:
    """A node at work."""

    def __init__(self, node: Node, context: Context) -> None:
        self.node = node
        attributes = {
            name: expand(value, context.variables, node.place) if isinstance(value, str) else value
            for name, value in node.attributes.items()
        }
        with blaming(node.place, f"Node `{node.id}`", ScriptError):
            self.component = _component(node.type, attributes)
            self.component.prepare(context)
        self.inputs: list[Link] = []
        self.outputs: list[Link] = []
        self.count = Count()


class Link(msgspec.Struct, eq=False):
    """An edge at work."""

    edge: Edge
    source: Stage
    target: Stage
    shape: Shape | None


def plan(
    nodes: Iterable[Node], edges: Iterable[Edge], metadata: dict[str, Metadata], context: Context
) -> list[Stage]:
    stages = {node.id: Stage(node, context) for node in nodes}
    if not stages:
        raise ScriptError("The graph has no Node.")
    for each in metadata.values():
        Shape(each)
    for edge in edges:
        _connect(edge, stages, metadata)
    ordered = _in_order(list(stages.values()))
    files: dict[Path, Stage] = {}
    for stage in stages.values():
        node = stage.node
        if not stage.inputs and not isinstance(stage.component, Reader) and node.type != "DUMMY":
            raise refusal(node.place, f"No edge leads to `{node.id}`.", "Link or remove it.")
        if isinstance(stage.component, FileWriter) and (path := stage.component.file):
            first = files.setdefault(context.path(path).resolve(), stage)
            if first is not stage:
                cause = f"`{first.node.id}` and `{node.id}` both write {path}."
                raise refusal(node.place, cause, "Lead both edges to one writer.")
    return ordered


def typed_attributes(kind: type[Any], attributes: dict[str, Any], subject: str) -> Any:
    """Make a struct from attributes that may all be text."""
    fields = {field.name: field for field in msgspec.structs.fields(kind) if field.name != "place"}
    values = {}
    for name, value in attributes.items():
        if not (field := fields.get(name.lower())):
            raise UsageError(f"{subject} has no attribute `{name}`.", suggestion(name, fields))
        if field.name in values:
            raise UsageError(f"{subject} is given `{field.name}` twice.")
        try:
            values[field.name] = _typed(value, field.type)
        except (MemexError, msgspec.ValidationError) as error:
            raise UsageError(
                f"`{name}` must be {_wanted(value, field.type)}, not {value!r}."
            ) from error
    for field in fields.values():
        if field.required and field.name not in values:
            raise UsageError(f"{subject} needs the attribute `{field.name}`.")
    return kind(**values)


def _typed(value: Any, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        value = str(value).strip().lower()
    return msgspec.convert(as_truth(value) if kind is bool else value, kind, strict=False)


def _wanted(value: Any, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(get_args(kind))
    if kind in (str, Given):
        return "filled in" if value == "" else "text"
    return "true or false" if kind is bool else "a whole number, 0 or more"


def _component(type_name: str, attributes: dict[str, Any]) -> Component:
    if type_name not in TYPES:
        raise UsageError(f"Unknown type `{type_name}`.", suggestion(type_name, TYPES))
    component: Component = typed_attributes(TYPES[type_name], attributes, type_name)
    return component


def _connect(edge: Edge, stages: dict[str, Stage], metadata: dict[str, Metadata]) -> None:
    for id in (edge.source, edge.target):
        if id not in stages:
            cause = f"The edge dangles: there is no node `{id}`."
            raise refusal(edge.place, cause, suggestion(id, stages))
    source, target = stages[edge.source], stages[edge.target]
    if any(
        each.target is target and each.edge.metadata == edge.metadata for each in source.outputs
    ):
        raise refusal(
            edge.place, f"The edge from `{edge.source}` to `{edge.target}` is there twice."
        )
    shape = shape_for(edge.metadata, metadata, edge.place) if edge.metadata else None
    link = Link(edge, source, target, shape)
    source.outputs.append(link)
    target.inputs.append(link)


def _in_order(stages: list[Stage]) -> list[Stage]:
    """Each after those that feed it, and otherwise as declared."""
    numbers = {stage: number for number, stage in enumerate(stages)}
    sorter = TopologicalSorter({each: [link.source for link in each.inputs] for each in stages})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle: list[Stage] = error.args[1]
        closing = next(link for link in cycle[-1].inputs if link.source is cycle[-2])
        path = " -> ".join(f"`{stage.node.id}`" for stage in cycle)
        raise refusal(closing.edge.place, f"The edges form a cycle: {path}.") from None
    for link in (link for stage in stages for link in stage.outputs):
        if isinstance(link.target.component, Reader):
            raise refusal(link.edge.place, f"`{link.edge.target}` is a reader, and has no input.")
        if isinstance(link.source.component, Writer):
            raise refusal(link.edge.place, f"`{link.edge.source}` is a writer, and has no output.")
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for stage in sorter.get_ready():
            heapq.heappush(ready, numbers[stage])
        ordered.append(stages[heapq.heappop(ready)])
        sorter.done(ordered[-1])
    return ordered
