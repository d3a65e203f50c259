"""A graph in words, for `dump`."""

from collections.abc import Iterable, Iterator

import msgspec

from memex.flow.graph.addresses import with_hosts_only
from memex.flow.graph.model import Break, Metadata
from memex.flow.graph.plan import Stage


def describe_graph(
    name: str, stages: list[Stage], metadata: Iterable[Metadata], stop: Break | None
) -> str:
    lines = [f"Graph {name}".strip()]
    for stage in stages:
        lines.append(f"Node {stage.node.id} ({stage.node.type})")
        lines += [f"    {each}" for each in _settings(stage.component)]
        for edge in (link.edge for link in stage.outputs):
            lines.append(f"    -> {edge.target}{f' ({edge.metadata})' if edge.metadata else ''}")
    for each in metadata:
        lines.append(f"DataRecord {each.name}")
        lines += [f"    {' '.join(_settings(field))}" for field in each.fields]
    if stop:
        lines.append(f"Break at {stop.node}, offset {stop.offset}, rows {stop.rows}")
    return "\n".join(lines)


def _settings(struct: msgspec.Struct) -> Iterator[str]:
    for field in msgspec.structs.fields(struct):
        value = getattr(struct, field.name)
        if value != field.default and field.name != "place":
            if isinstance(value, str):
                value = with_hosts_only(value)
            yield f"{field.name}={msgspec.json.encode(value).decode()}"
