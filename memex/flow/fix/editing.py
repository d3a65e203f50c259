"""The two ways in which functions change what a path reaches."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memex.flow.fix.paths import CONTAINER, Path, Segments, find
from memex.flow.fix.values import Hash, Step, Value, as_string, mismatch

# None deletes the string.
Change = Callable[[str], str | None]


def convert(path: Path, conversion: Callable[[Any], Value], *kinds: type) -> Step:
    """Set the whole value to its conversion, if it is of one of the kinds and gets one."""
    segments, put = path.segments, path.set

    def step(record: Hash) -> None:
        value = find(record, segments)
        if isinstance(value, kinds) and (value := conversion(value)) is not None:
            put(record, value)

    return step


class _Hit(NamedTuple):
    holder: Any
    key: str | int
    value: Value
    in_starred_array: bool = False


def change_strings(path: Path, change: Change) -> Step:
    """Replace each string that the path reaches."""
    segments, key = path.segments, path.segments[-1].text
    stars = [number for number, segment in enumerate(segments) if segment.is_star]

    def renumbered(number: int) -> Path:
        texts = (str(number) if segment.is_star else segment.text for segment in segments)
        return Path(".".join(texts))

    def change_all(record: Hash) -> None:
        hits: list[_Hit] = []
        _collect(record, segments, hits, False)
        doomed = []
        for number, hit in enumerate(hits, 1):
            new = change(as_string(hit.value))
            if new is None:
                doomed.append(hit)
            elif hit.in_starred_array and len(stars) == 1 and stars[0] < len(segments) - 1:
                # Metafacture takes the number of the hit for that of the element.
                renumbered(number).set(record, new)
            else:
                hit.holder[hit.key] = new
        for hit in reversed({(id(hit.holder), hit.key): hit for hit in doomed}.values()):
            del hit.holder[hit.key]

    def change_plain(record: Hash) -> None:
        holder: Value = record
        for name in way:
            holder = holder.get(name)
            if type(holder) is not dict:
                if holder is not None:
                    change_all(record)
                return
        value = holder.get(key)
        if value is not None:
            new = change(value if type(value) is str else as_string(value))
            if new is None:
                del holder[key]
            else:
                holder[key] = new

    def change_elements(record: Hash) -> None:
        array = record.get(way[0])
        if type(array) is list and all(type(element) is str for element in array):
            array[:] = [new for new in map(change, array) if new is not None]
        elif array is not None:
            change_all(record)

    way = [segment.text for segment in segments[:-1]]
    if len(way) == 1 and stars == [1] and not segments[0].is_pattern:
        return change_elements
    return change_all if path.whole.is_pattern else change_plain


def _collect(node: Value, segments: Segments, hits: list[_Hit], starred: bool) -> None:
    segment, rest = segments[0], segments[1:]
    keys: Any
    if type(node) is dict:
        if segment.is_star and rest:
            _collect(node, rest, hits, starred)
            return
        keys = segment.keys(node)
        splices = starred or len(keys) > 1
    elif type(node) is not list:
        raise mismatch(CONTAINER, node)
    elif segment.is_star:
        keys, starred, splices = range(len(node)), True, True
    elif segment.index is not None or segment.inserts:
        position = segment.position(node)
        keys, splices = [] if position is None else [position], starred
    else:
        for element in node:
            _collect(element, segments, hits, starred)
        return
    if rest and type(node) is dict and len(keys) > 1 and rest[0].index is not None:
        # The matches form one array, of which the next segment picks an element.
        _pick(node, keys, rest, hits, starred)
        return
    for key in keys:
        value = node[key]
        if rest:
            if type(node) is dict and len(keys) > 1 and rest[0].is_star and isinstance(value, str):
                hits.append(_Hit(node, key, value))
            else:
                _collect(value, rest, hits, starred)
        elif splices and type(value) is list:
            hits += (_Hit(value, at, member, starred) for at, member in enumerate(value))
        else:
            hits.append(_Hit(node, key, value))


def _pick(hash: Hash, keys: list[str], segments: Segments, hits: list[_Hit], starred: bool) -> None:
    elements: list[_Hit] = []
    for key in keys:
        if type(value := hash[key]) is list:
            elements += (_Hit(value, at, member) for at, member in enumerate(value))
        else:
            elements.append(_Hit(hash, key, value))
    if (position := segments[0].position(elements)) is None:
        return
    if segments[1:]:
        _collect(elements[position].value, segments[1:], hits, starred)
    else:
        hits.append(elements[position])
