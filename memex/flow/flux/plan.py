"""Check a script's flows: their commands, options and wormholes, and that the types fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from memex.flow import registry
from memex.flow.errors import FlowError, Place, ScriptError, suggestion
from memex.flow.flux.syntax import Branches, Chain, Command, Flow
from memex.flow.module import REQUIRED, Kind, Module

MAX_STEPS = 200
_TEES = ("stream-tee", "object-tee", "xml-tee")
_BRIDGES = {
    (Kind.STRING, Kind.READER): "open-file, open-http or read-string",
    (Kind.STRING, Kind.RECORD): "a decoder, such as decode-json,",
    (Kind.STRING, Kind.XML): "read-string | decode-xml",
    (Kind.READER, Kind.STRING): "as-lines or as-records",
    (Kind.READER, Kind.XML): "decode-xml",
    (Kind.READER, Kind.RECORD): "as-lines or as-records, and a decoder,",
    (Kind.XML, Kind.RECORD): "handle-generic-xml or handle-marcxml",
    (Kind.RECORD, Kind.STRING): "an encoder, such as encode-json,",
    (Kind.RECORD, Kind.TRIPLE): "stream-to-triples",
    (Kind.TRIPLE, Kind.STRING): "template",
    (Kind.TRIPLE, Kind.RECORD): "collect-triples",
}


@dataclass
class Step:
    module: Module
    command: Command
    options: dict[str, object]
    branches: list[list["Step"]] = field(default_factory=list)


@dataclass
class Plan:
    flow: Flow
    steps: list[Step]
    gives: Kind


@contextmanager
def _at(place: Place) -> Iterator[None]:
    try:
        yield
    except FlowError as error:
        error.place = error.place or place
        raise


def plan(flows: list[Flow], built_in_only: bool) -> list[Plan]:
    """In the order of the script."""
    plans: dict[int, Plan] = {}
    feeders = _feeders(flows)
    try:
        order = list(TopologicalSorter(feeders).static_order())
    except CycleError as error:
        place = flows[error.args[1][0]].place
        raise ScriptError("This flow feeds itself through wormholes.", place=place) from None
    planner = _Planner(built_in_only)
    for number in order:
        flow = flows[number]
        if flow.source:
            kind = _merged([plans[feeder].gives for feeder in feeders[number]], flow.place)
        else:
            kind = Kind.READER if flow.text is None else Kind.STRING
        plans[number] = Plan(flow, *planner.chain(flow.chain, kind))
    return [plans[number] for number in range(len(flows))]


def _feeders(flows: list[Flow]) -> dict[int, list[int]]:
    """For each flow, those whose output it gets."""
    receivers: dict[str, int] = {}
    for number, flow in enumerate(flows):
        if flow.source and receivers.setdefault(flow.source.text, number) != number:
            raise ScriptError(f"Two flows start with @{flow.source.text}.", place=flow.place)
    feeders: dict[int, list[int]] = {number: [] for number in range(len(flows))}
    for number, flow in enumerate(flows):
        if flow.target and (name := flow.target.text) not in receivers:
            cause = f"No flow starts with @{name}."
            raise ScriptError(cause, suggestion(name, receivers), flow.target.place)
        if flow.target:
            feeders[receivers[flow.target.text]].append(number)
    for name, number in receivers.items():
        if not feeders[number]:
            raise ScriptError(f"No flow ends in @{name}.", place=flows[number].place)
    return feeders


def _merged(kinds: list[Kind], place: Place) -> Kind:
    given = [kind for kind in dict.fromkeys(kinds) if kind is not Kind.NOTHING]
    if set(given) <= {Kind.STRING, Kind.TRIPLE, Kind.OBJECT} and len(given) > 1:
        return Kind.OBJECT
    if len(given) > 1:
        raise ScriptError(f"Here {given[0].value} would mix with {given[1].value}.", place=place)
    return given[0] if given else Kind.NOTHING


class _Planner:
    def __init__(self, built_in_only: bool) -> None:
        self._built_in_only = built_in_only

    def chain(self, chain: Chain, kind: Kind, before: int = 0) -> tuple[list[Step], Kind]:
        steps: list[Step] = []
        for depth, part in enumerate(chain, before):
            with _at(part.place):
                if depth >= MAX_STEPS:
                    raise ScriptError(f"A flow has at most {MAX_STEPS} commands in a row.")
                if isinstance(part, Branches):
                    if not steps or steps[-1].module.name not in _TEES or steps[-1].branches:
                        raise ScriptError(f"Braces must follow {' or '.join(_TEES)}.")
                    branches = [self.chain(branch, kind, depth) for branch in part.chains]
                    steps[-1].branches = [branch for branch, _ in branches]
                    kind = _merged([given for _, given in branches], part.place)
                    continue
                module = registry.find(part.name, self._built_in_only)
                _check_fit(kind, module, steps[-1].module.name if steps else "")
                steps.append(Step(module, part, _options(module, part)))
                kind = kind if module.gives is Kind.SAME else module.gives
        return steps, kind


def _check_fit(given: Kind, module: Module, giver: str) -> None:
    takes = module.takes
    if given is takes or (takes is Kind.ANY and given is not Kind.NOTHING):
        return
    if takes is Kind.OBJECT and given in (Kind.STRING, Kind.TRIPLE):
        return
    takes = Kind.STRING if takes is Kind.OBJECT else takes
    cause = f"{module.name} takes {takes.value}, but gets {given.value}"
    bridge = _BRIDGES.get((given, takes))
    raise ScriptError(
        f"{cause} from {giver}." if giver else f"{cause}.",
        f"Put {bridge} before it." if bridge else "",
    )


def _options(module: Module, command: Command) -> dict[str, object]:
    values = {}
    if command.argument:
        with _at(command.argument.place):
            if not module.argument:
                names = ", ".join(option.name for option in module.options)
                remedy = f'Write name="value"; it has {names}.' if names else ""
                raise ScriptError(f"{module.name} takes no argument without a name.", remedy)
            values[module.argument.parameter] = module.argument.read(command.argument.text)
    for name, value in command.options:
        with _at(name.place):
            option = module.option(name.text)
        with _at(value.place):
            values[option.parameter] = option.read(value.text)
    for option in module.options:
        if option.default is REQUIRED and option.parameter not in values:
            example = f'Write {module.name}({option.name}="...").'
            raise ScriptError(f"{module.name} needs its {option.name}.", example)
    return values
