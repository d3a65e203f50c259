"""Flux text to a tree that knows where each part stood."""

import re
from dataclasses import dataclass, field
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from memex.flow.errors import Place, ScriptError, suggestion

_GRAMMAR = r"""
start: (variable | flow)*
variable: [DEFAULT] NAME "=" text ";"
flow: (text | STDIN | wormhole) "|" _chain ["|" wormhole] ";"
wormhole: "@" NAME
_chain: _step | _chain "|" _step
_step: command | branches
command: COMMAND ["(" arguments ")"]
branches: branch+
branch: OPEN _chain "}"
arguments: _argument ("," _argument)*
_argument: text | ALL | option
option: NAME "=" text
text: (STRING | NAME) ("+" (STRING | NAME))*

DEFAULT: "default"
STDIN: ">"
ALL: "*"
OPEN: "{"
NAME: /[^\W\d][\w$-]*|[$-][\w$-]*/
COMMAND: /(?:[^\W\d]|[$-])[\w$.-]*/
STRING: /"(?>[^"\\]++|\\.)*+"/s
%ignore /\s+/
%ignore /\/\/[^\r\n]*/
"""
_WORDS = {"NAME": "a name", "COMMAND": "a command", "STRING": "a string", "DEFAULT": "a name"}
_HINTS = {
    '"': "This string is never closed.",
    "'": "Flux strings stand in double quotes.",
    "#": "Flux comments start with //.",
    **dict.fromkeys("0123456789", "Numbers stand in double quotes too."),
    **dict.fromkeys("“”„", "Use straight double quotes."),
}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_ESCAPED = dict(zip("btnfr\"'\\", "\b\t\n\f\r\"'\\", strict=True))
MAX_DEPTH = 30
MAX_CHARACTERS = 50_000_000


@dataclass
class Value:
    text: str
    place: Place


@dataclass
class Command:
    name: str
    place: Place
    argument: Value | None = None
    takes_variables: bool = False
    options: list[tuple[Value, Value]] = field(default_factory=list)


@dataclass
class Branches:
    place: Place
    chains: list[list["Command | Branches"]]


Chain = list[Command | Branches]


@dataclass
class Flow:
    """It starts from `text`, from the wormhole `source`, or else from standard input."""

    place: Place
    text: str | None
    source: Value | None
    chain: Chain
    target: Value | None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def parse(script: str, file: str, variables: dict[str, str]) -> list[Flow]:
    """The script's own variables are added to `variables`."""
    try:
        tree = _parser().parse(script)
    except UnexpectedInput as error:
        raise _explained(error, script, file) from None
    return _Reader(file, variables).flows(tree)


def _explained(error: UnexpectedInput, script: str, file: str) -> ScriptError:
    place = Place(file, error.line, error.column)
    names = error.accepts if isinstance(error, UnexpectedToken) else getattr(error, "allowed", ())
    known = {each.name: f"`{each.pattern.value}`" for each in _parser().terminals} | _WORDS
    expected = " or ".join(sorted({known[name] for name in names if name in known}))
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        place = Place(file, error.token.end_line or 1, error.token.end_column or 1)
        return ScriptError(f"The script ends where {expected} should follow.", place=place)
    found = error.char if isinstance(error, UnexpectedCharacters) else getattr(error, "token", "")
    hint = _HINTS.get(found, "") if isinstance(error, UnexpectedCharacters) else ""
    return ScriptError(f"Expected {expected}, not `{found[:40]}`.", hint, place)


class _Reader:
    def __init__(self, file: str, variables: dict[str, str]) -> None:
        self._file, self._variables = file, variables
        self._characters = 0

    def flows(self, tree: Tree[Token]) -> list[Flow]:
        flows = []
        for statement in _trees(tree):
            if statement.data == "flow":
                flows.append(self._flow(statement))
                continue
            *default, name = _tokens(statement)
            if flows:
                raise ScriptError("Variables are set before the first flow.", "", self._at(name))
            if not (default and name in self._variables):
                self._variables[str(name)] = self._text(_trees(statement)[0]).text
        return flows

    def _at(self, token: Token) -> Place:
        return Place(self._file, token.line or 1, token.column or 1)

    def _word(self, tree: Tree[Token]) -> Value:
        token = _tokens(tree)[0]
        return Value(str(token), self._at(token))

    def _flow(self, tree: Tree[Token]) -> Flow:
        start, steps = tree.children[0], _trees(Tree("", tree.children[1:]))
        target = self._word(steps.pop()) if steps[-1].data == "wormhole" else None
        if isinstance(start, Token):
            return Flow(self._at(start), None, None, self._chain(steps, 0), target)
        if start.data == "wormhole":
            source = self._word(start)
            return Flow(source.place, None, source, self._chain(steps, 0), target)
        value = self._text(start)
        return Flow(value.place, value.text, None, self._chain(steps, 0), target)

    def _chain(self, steps: list[Tree[Token]], depth: int) -> Chain:
        chain: Chain = []
        for step in steps:
            if step.data == "command":
                chain.append(self._command(step))
                continue
            place = self._word(_trees(step)[0]).place
            if depth == MAX_DEPTH:
                raise ScriptError(f"Braces are nested more than {MAX_DEPTH} deep.", place=place)
            branches = [self._chain(_trees(branch), depth + 1) for branch in _trees(step)]
            chain.append(Branches(place, branches))
        return chain

    def _command(self, tree: Tree[Token]) -> Command:
        name = self._word(tree)
        command = Command(name.text, name.place)
        for number, argument in enumerate(_trees(tree)[0].children if _trees(tree) else ()):
            if isinstance(argument, Token):
                command.takes_variables = True
            elif argument.data == "option":
                command.options.append((self._word(argument), self._text(_trees(argument)[0])))
            elif number == 0:
                command.argument = self._text(argument)
            else:
                cause = "Only the first argument may lack a name."
                raise ScriptError(cause, 'Write name="value".', self._word(argument).place)
        return command

    def _text(self, tree: Tree[Token]) -> Value:
        place = self._word(tree).place
        parts = [
            self._string(token) if token.type == "STRING" else self._variable(token)
            for token in _tokens(tree)
        ]
        self._characters += sum(map(len, parts))
        if self._characters > MAX_CHARACTERS:
            raise ScriptError(f"The strings exceed {MAX_CHARACTERS:,} characters.", place=place)
        return Value("".join(parts), place)

    def _variable(self, name: Token) -> str:
        if name not in self._variables:
            hint = suggestion(name, self._variables) + f" Or pass {name}=... after the script."
            if name.lower() in ("true", "false"):
                hint = f'Every value is a string: write "{name}".'
            raise ScriptError(f"The variable {name} is not set.", hint.strip(), self._at(name))
        return self._variables[name]

    def _string(self, token: Token) -> str:
        def unescaped(found: re.Match[str]) -> str:
            code = found[1]
            if code in _ESCAPED:
                return _ESCAPED[code]
            if len(code) == 5 or code[0] in "01234567":
                return chr(int(code[1:], 16) if len(code) == 5 else int(code, 8))
            cause = f"A string cannot hold \\{code}."
            raise ScriptError(cause, "Write a backslash as \\\\.", self._at(token))

        try:
            # Java writes a character past U+FFFF as two escapes.
            text = _ESCAPE.sub(unescaped, token[1:-1])
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise ScriptError("This string holds half a character.", "", self._at(token)) from None


def _trees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]
