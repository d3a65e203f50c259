"""The two ways in which functions change what a path reaches."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from memex.flow.fix.paths import CONTAINER, Path, Segments, find
from memex.flow.fix.values import Hash, Step, Value, as_string, mismatch

# None deletes the string.
Change = Callable[[str], str | None]
# A hash or an array, and a key or position in it.
_Place = tuple[Any, Any]


def convert(path: Path, conversion: Callable[[Any], Value], *kinds: type) -> Step:
    """Set the whole value to its conversion, if it is of one of the kinds and gets one."""
    segments, key, put = path.segments, path.key, path.set

    def step(record: Hash) -> None:
        value = find(record, segments) if key is None else record.get(key)
        if isinstance(value, kinds) and (value := conversion(value)) is not None:
            put(record, value)

    return step


class _Hit(NamedTuple):
    holder: Any
    key: str | int
    value: Value
    # Behind an array's `*`, a string before the path's end, or in an array there.
    is_off: bool = False


def change_strings(path: Path, change: Change) -> Step:
    """Replace each string that the path reaches."""
    segments, first, key = path.segments, path.segments[0].text, path.segments[-1].text
    way = [(segment.text, segment.index) for segment in segments[:-1]]
    stars = [number for number, segment in enumerate(segments) if segment.is_star]

    def renumbered(number: int) -> Path:
        return Path(".".join(str(number) if each.is_star else each.text for each in segments))

    def change_all(record: Hash) -> None:
        hits: list[_Hit] = []
        _collect(record, segments, hits, False)
        removals: dict[object, Callable[[], object]] = {}
        for number, hit in enumerate(hits, 1):
            new = change(as_string(hit.value))
            if hit.is_off and len(stars) == 1:
                # Metafacture takes the number of the hit for that of the element.
                if new is None:
                    removals[number] = partial(renumbered(number).remove, record)
                else:
                    renumbered(number).set(record, new)
            elif new is None:
                removals[id(hit.holder), hit.key] = partial(_delete, hit.holder, hit.key)
            else:
                hit.holder[hit.key] = new
        for remove in reversed(removals.values()):
            remove()

    def change_one(record: Hash) -> None:
        holder: Value = record
        for name, index in way:
            if type(holder) is dict:
                holder = holder.get(name)
            elif type(holder) is list and holder and index in (0, -1):
                holder = holder[index]
            else:
                return change_all(record)
            if holder is None:
                return None
        if type(holder) is not dict:
            return change_all(record)
        if (value := holder.get(key)) is None:
            return None
        if type(value) is not str:
            return change_all(record)
        if (new := change(value)) is None:
            del holder[key]
        else:
            holder[key] = new
        return None

    def change_each(record: Hash) -> None:
        hits = _regular_hits(record, segments)
        if hits is None:
            return change_all(record)
        doomed = {}
        for holder, place, value in hits:
            if (new := change(value)) is None:
                doomed[id(holder), place] = holder, place
            else:
                holder[place] = new
        for holder, place in reversed(doomed.values()):
            del holder[place]
        return None

    def change_elements(record: Hash) -> None:
        array = record.get(first)
        if type(array) is not list:
            return None if array is None else change_all(record)
        for element in array:
            if type(element) is not str:
                return change_all(record)
        kept = 0
        for element in array:
            if (new := change(element)) is not None:
                array[kept] = new
                kept += 1
        if kept < len(array):
            del array[kept:]
        return None

    if any(segment.is_pattern and not segment.is_star for segment in segments):
        return change_all
    if len(segments) == 2 and stars == [1]:
        return change_elements
    return change_each if stars else change_one


def _regular_hits(record: Hash, segments: Segments) -> list[tuple[Any, Any, str]] | None:
    """The quick way, if each key meets a hash, each `*` an array, and the end a string."""
    nodes: list[Value] = [record]
    for segment in segments[:-1]:
        holders, nodes = nodes, []
        for holder in holders:
            if segment.is_star and type(holder) is list:
                nodes += holder
            elif segment.is_star or type(holder) is not dict:
                return None
            elif segment.text in holder:
                nodes.append(holder[segment.text])
    hits: list[tuple[Any, Any, str]] = []
    last = segments[-1]
    for holder in nodes:
        if last.is_star and type(holder) is list:
            hits += [(holder, place, value) for place, value in enumerate(holder)]
        elif last.is_star or type(holder) is not dict:
            return None
        elif last.text in holder:
            hits.append((holder, last.text, holder[last.text]))
    for hit in hits:
        if type(hit[2]) is not str:
            return None
    return hits


def _delete(holder: Value, key: Value) -> None:
    with suppress(LookupError):
        del holder[key]


def _collect(node: Value, segments: Segments, hits: list[_Hit], starred: bool) -> None:
    segment, rest = segments[0], segments[1:]
    if type(node) is list:
        _collect_elements([(node, at) for at in range(len(node))], segments, hits, starred)
    elif type(node) is not dict:
        raise mismatch(CONTAINER, node)
    elif segment.is_star and rest:
        _collect(node, rest, hits, starred)
    elif len(keys := segment.keys(node)) > 1:
        # The matches form one array.
        places: list[_Place] = []
        for key in keys:
            value = node[key]
            places += (
                [(value, at) for at in range(len(value))] if type(value) is list else [(node, key)]
            )
        if rest:
            _collect_elements(places, rest, hits, starred)
        else:
            hits += (_Hit(holder, key, holder[key]) for holder, key in places)
    elif keys and rest:
        _collect(node[keys[0]], rest, hits, starred)
    elif keys:
        _reach(node, keys[0], hits, starred)


def _collect_elements(
    places: list[_Place], segments: Segments, hits: list[_Hit], starred: bool
) -> None:
    segment, rest = segments[0], segments[1:]
    if segment.is_star:
        starred = True
    elif segment.index is not None or segment.inserts:
        position = segment.position(places)
        places = [] if position is None else [places[position]]
    else:
        rest = segments
    for holder, key in places:
        value = holder[key]
        if not rest:
            _reach(holder, key, hits, starred)
        elif starred and isinstance(value, str):
            hits.append(_Hit(holder, key, value, True))
        else:
            _collect(value, rest, hits, starred)


def _reach(holder: Value, key: Value, hits: list[_Hit], starred: bool) -> None:
    value = holder[key]
    if starred and type(value) is list:
        hits += (_Hit(value, at, member, True) for at, member in enumerate(value))
    else:
        hits.append(_Hit(holder, key, value))
