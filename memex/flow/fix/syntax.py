"""Fix text in, statements out."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from memex.flow.errors import Place, ScriptError, suggestion
from memex.flow.fix.values import typed
from memex.flow.record import Number

_GRAMMAR = r"""
block: (call | bind | unless | choice)*
bind: "do" call block "end"
unless: "unless" call block "end"
choice: "if" call block ("elsif" call block)* ["else" block] "end"
call: WORD "(" (argument COMMA?)* CLOSE
argument: _value (":" _value)?
_value: STRING | WORD

COMMA: ","
CLOSE: ")"
WORD: /-?[\w$]+(\.[\w$]+)*/
STRING: /"(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'/s
%ignore /#[^\n]*/
%ignore /[\s\ufeff]+/
"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_KEYWORDS = ("do", "if", "unless", "elsif", "else", "end")
_NUMBER = re.compile(r"(?!-0$)-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_SHOWN_LENGTH = 120


@dataclass(frozen=True)
class Call:
    name: str
    parameters: tuple[str, ...]
    options: tuple[tuple[str, str], ...]
    place: Place
    text: str


@dataclass(frozen=True)
class Bind:
    call: Call
    body: "list[Statement]"


@dataclass(frozen=True)
class Choice:
    """An `if` with its `elsif`s; `unless` is an `if` with only an `else`."""

    branches: "list[tuple[Call, list[Statement]]]"
    otherwise: "list[Statement]"


Statement = Call | Bind | Choice


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start="block")


def parse(text: str, file: str) -> list[Statement]:
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise _stray(text, error.pos_in_stream or 0, file) from None
    except UnexpectedToken as error:
        raise _unexpected(text, error, file) from None
    builder = _Builder(text, file)
    # Bottom up and without recursion, so that depth is refused later, with a place.
    built: dict[int, Any] = {}
    for node in tree.iter_subtrees():
        children = [built.pop(id(child), child) for child in node.children]
        built[id(node)] = getattr(builder, node.data)(*children)
    statements: list[Statement] = built[id(tree)]
    return statements


def _place(text: str, offset: int, file: str) -> Place:
    return Place(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def _stray(text: str, offset: int, file: str) -> ScriptError:
    character, place = text[offset], _place(text, offset, file)
    if character in "\"'":
        return ScriptError("This string is never closed.", place=place)
    remedies = {";": "Fix has no semicolons.", "/": "A comment starts with #."}
    remedy = remedies.get(character, "Put a path or a text in straight quotes.")
    return ScriptError(f"Unexpected {character!r}.", remedy, place)


def _unexpected(text: str, error: UnexpectedToken, file: str) -> ScriptError:
    token, offset = error.token, error.token.start_pos or 0
    is_over = token.type == "$END"
    cause = "The script ends too soon." if is_over else f"Unexpected {token[:40]!r}."
    if error.expected == {"LPAR"}:
        before = (error.token_history or error.interactive_parser.parser_state.value_stack)[-1]
        cause, offset = f"{before[:40]} needs parentheses.", before.start_pos
        remedy = suggestion(before, get_close_matches(before[:40].lower(), _KEYWORDS))
    elif token.type in ("END", "ELSE", "ELSIF"):
        cause, remedy = f"This {token} belongs to no open block.", ""
    elif is_over and not (error.expected & {"END", "ELSE"}):
        remedy = "A ) is missing." if "CLOSE" in error.expected else ""
    else:
        remedy = "Close each if, unless and do with end." if is_over else ""
    return ScriptError(cause, remedy, _place(text, offset, file))


class _Builder:
    """One method for each rule of the grammar."""

    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file

    def block(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def bind(self, call: Call, body: list[Statement]) -> Bind:
        return Bind(call, body)

    def unless(self, call: Call, body: list[Statement]) -> Choice:
        return Choice([(call, [])], body)

    def choice(self, *parts: Any) -> Choice:
        return Choice(list(zip(parts[:-1:2], parts[1::2], strict=True)), parts[-1] or [])

    def argument(self, first: Token, second: Token | None = None) -> tuple[Token, Token | None]:
        return first, second

    def call(self, name: Token, *parts: Any) -> Call:
        parameters: list[str] = []
        options: list[tuple[str, str]] = []
        after_comma = True
        for part in parts[:-1]:
            if isinstance(part, Token):
                after_comma = True
                continue
            first, second = part
            if second is None and options:
                raise ScriptError("Parameters come before options.", place=self._at(first))
            if not after_comma and (second is None or options):
                raise ScriptError("A comma is missing.", place=self._at(first))
            if second is None:
                parameters.append(self._value(first))
            else:
                options.append((str(self._value(first)), self._value(second)))
            after_comma = False
        text = re.sub(r"\s*\n\s*", " ", self._text[name.start_pos : parts[-1].end_pos][:1000])
        shown = text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "…"
        return Call(str(name), tuple(parameters), tuple(options), self._at(name), shown)

    def _at(self, token: Token) -> Place:
        return Place(self._file, token.line or 1, token.column or 1)

    def _value(self, token: Token) -> str:
        def unescape(match: re.Match[str]) -> str:
            if match[1] in _ESCAPES:
                return _ESCAPES[match[1]]
            place = _place(self._text, (token.start_pos or 0) + 1 + match.start(), self._file)
            is_quote = match[1] in "\"'"
            remedy = "Use the other kind of quotes." if is_quote else f"Write \\{match[0]}."
            raise ScriptError(f"{match[0]} is no escape.", remedy, place)

        if token.type == "STRING":
            return re.sub(r"(?s)\\(.)", unescape, token[1:-1])
        if token in ("true", "false"):
            return typed(token == "true")
        if number := _NUMBER.fullmatch(token):
            return typed(Number(str(token)) if number[1] else int(token))
        return str(token)
