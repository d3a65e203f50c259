"""The query language: text in, a tree out. What is not valid syntax is searched as words."""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from memex.errors import UsageError
from memex.search.model import Request, Sort
from memex.search.periods import period
from memex.search.values import QUOTES, VALUE_KEYS
from memex.text.normalise import fold, is_unspaced, words
from memex.text.spelling import is_identifier

MAX_QUERY = 2000


class Term(Struct, frozen=True):
    """One folded word, or several in a row."""

    words: tuple[str, ...]
    # `text` is all that a document says or is called; the others are `name`, `path` and `author`.
    field: str = "text"
    # Typos and other forms count.
    loose: bool = False
    # The last word may go on.
    prefix: bool = False
    # A short word has typos even if some document holds it as typed.
    lenient: bool = False


class Value(Struct, frozen=True):
    """A document has this `tag`, `type`, `lang` or `status`."""

    field: str
    key: str


class Between(Struct, frozen=True):
    """A document's `date` or `added` lies in these days, written as YYYYMMDD."""

    field: str
    first: int
    last: int


class Not(Struct, frozen=True):
    node: "Node"


class AllOf(Struct, frozen=True):
    nodes: tuple["Node", ...]


class AnyOf(Struct, frozen=True):
    nodes: tuple["Node", ...]


Node = Term | Value | Between | Not | AllOf | AnyOf

EVERYTHING = AllOf(())
NOTHING = AnyOf(())

TOKEN = re.compile(
    rf"(?P<minus>-(?=[\w{QUOTES}]))?(?:(?P<field>[A-Za-z]+):(?=\S))?"
    rf"(?:[{QUOTES}](?P<quoted>[^{QUOTES}]*)[{QUOTES}]|(?P<bare>\S+))"
)
# These hold a compound, an address or a number together; other punctuation separates.
_SEPARATOR = re.compile(r"[;!?()\[\]{}<>|*=~^\"]|(?<!\d)[,:]|[,:](?!\d)")
_HYPHEN = re.compile(r"(?<=\w)[-\u2010\u2011'’](?=[^\W\d])")
_ALIASES = {"tags": "tag", "language": "lang", "year": "date"}
_WORD_FILTERS = ("name", "path", "author")
DATE_FILTERS = ("date", "added", "before", "after")
FILTERS = (*VALUE_KEYS, *_WORD_FILTERS, *DATE_FILTERS, *_ALIASES)
_LAST_DAY = 99991231


def parse(query: str, *, exact: bool = False) -> Node:
    if len(query) > MAX_QUERY:
        raise UsageError(
            f"The query has {len(query):,} characters, and the limit is {MAX_QUERY:,}.",
            "Search for fewer words.",
        )
    tokens = list(TOKEN.finditer(query))
    groups: list[list[Node]] = []
    joining = False
    for index, token in enumerate(tokens):
        is_last = index == len(tokens) - 1
        if token[0] in ("OR", "AND") and len(tokens) > 1:
            joining = token[0] == "OR"
            continue
        prefix = is_last or token[0].endswith("*")
        node = _token(token, loose=not (exact or token["minus"]), prefix=prefix)
        if node is None:
            continue
        if not (joining and groups):
            groups.append([])
        groups[-1].append(Not(node) if token["minus"] else node)
        joining = False
    if not groups:
        return NOTHING if tokens else EVERYTHING
    return _all([_any(group) for group in groups])


def tree_of(request: Request) -> Node:
    tree = parse(request.query, exact=request.exact)
    return _lenient(tree) if request.lenient else tree


def _lenient(node: Node) -> Node:
    if isinstance(node, AllOf | AnyOf):
        return type(node)(tuple(map(_lenient, node.nodes)))
    return replace(node, lenient=True) if isinstance(node, Term) else node


def field_of(token: re.Match[str]) -> str:
    """The filter that a token may be; empty if it has no colon."""
    field = (token["field"] or "").lower()
    return _ALIASES.get(field, field)


def wanted(node: Node) -> Iterator[Term]:
    """The terms that a hit may show in its text, in the order typed."""
    if isinstance(node, AllOf | AnyOf):
        for child in node.nodes:
            yield from wanted(child)
    elif isinstance(node, Term) and node.field == "text":
        yield node


def effective_sort(tree: Node, sort: Sort) -> Sort:
    """Without words there is no relevance, and the newest come first."""
    return "newest" if sort == "relevance" and not any(wanted(tree)) else sort


def _all(nodes: list[Node]) -> Node:
    parts = (node.nodes if isinstance(node, AllOf) else (node,) for node in nodes)
    unique = tuple(dict.fromkeys(node for part in parts for node in part))
    return unique[0] if len(unique) == 1 else AllOf(unique)


def _any(nodes: list[Node]) -> Node:
    unique = tuple(dict.fromkeys(nodes))
    return unique[0] if len(unique) == 1 else AnyOf(unique)


def _token(token: re.Match[str], *, loose: bool, prefix: bool) -> Node | None:
    quoted = token["quoted"] is not None
    text = token["quoted"] if quoted else token["bare"]
    if field := token["field"]:
        if node := _filter(field_of(token), text, prefix=loose and not quoted):
            return node
        text, quoted = f"{field} {text}", False
    if quoted:
        return _phrase(text) if words(text) else None
    parts = [part for piece in _SEPARATOR.sub(" ", text).split() for part in _scripts(piece)]
    nodes = [
        _word(part, loose=loose, prefix=loose and prefix and index == len(parts))
        for index, part in enumerate(parts, 1)
    ]
    return _all(nodes) if nodes else None


def _scripts(text: str) -> Iterator[str]:
    """Cut where a script without spaces meets another, or meets punctuation."""
    if not any(map(is_unspaced, words(text))):
        pieces = [text]
    else:
        clauses = re.split("[、。，；：！？（）・]", text)
        runs = (run for clause in clauses for _, run in groupby(words(clause), is_unspaced))
        pieces = ["-".join(run) for run in runs]
    return (piece for piece in pieces if fold(piece).strip())


def _phrase(text: str, *, prefix: bool = False) -> Node:
    """The words in a row. Hyphens and apostrophes may be missing: e-mail finds email."""
    spellings = (text, _HYPHEN.sub("", text))
    return _any([Term(tuple(words(spelling)), prefix=prefix) for spelling in spellings])


def _word(text: str, *, loose: bool, prefix: bool) -> Node:
    parts = words(text)
    if len(parts) == 1:
        return Term((parts[0],), loose=loose, prefix=prefix)
    if not loose or "@" in text or is_unspaced(parts[0]) or any(map(is_identifier, parts)):
        return _phrase(text, prefix=prefix)
    # A compound of plain words also finds its words apart, and so forgives their typos.
    apart = [Term((part,), loose=True) for part in parts]
    apart[-1] = replace(apart[-1], prefix=prefix)
    return _any([_phrase(text), _all([*apart])])


def _filter(field: str, text: str, *, prefix: bool) -> Node | None:
    if field in VALUE_KEYS:
        return Value(field, VALUE_KEYS[field](text))
    if field in _WORD_FILTERS:
        parts = tuple(words(text))
        if not parts:
            return NOTHING
        # Jane Doe is also written Doe, Jane.
        orders = [parts, parts[-1:] + parts[:-1], parts[1:] + parts[:1]]
        return _any(
            [Term(o, field, prefix=prefix) for o in orders[: 3 if field == "author" else 1]]
        )
    if field in ("date", "added") and ".." in text:
        start, _, end = text.partition("..")
        first = period(start) if start else (0, 0)
        last = period(end) if end else (0, _LAST_DAY)
        return first and last and Between(field, first[0], last[1])
    if field in DATE_FILTERS and (days := period(text)):
        if field == "before":
            return Between("date", 0, days[0] - 1)
        if field == "after":
            return Between("date", days[1] + 1, _LAST_DAY)
        return Between(field, *days)
    return None
