"""The formats that the loader reads, and their names."""

from pathlib import PurePath

from memex.errors import UsageError

# The first ending of each is the usual one.
ENDINGS = {
    "ntriples": ("nt",),
    "nquads": ("nq",),
    "turtle": ("ttl",),
    "trig": ("trig",),
    "rdfxml": ("rdf", "owl", "xml"),
    "jsonld": ("jsonld",),
    "jsonl": ("jsonl", "ndjson"),
}
_NAMES = {alias: name for name, endings in ENDINGS.items() for alias in (name, *endings)}
_PACKED = (".gz", ".bz2", ".xz")


def format_of(given: str | None, file_name: str = "") -> str:
    """The format as given, in any usual spelling, or else the one that the file's name tells."""
    path = PurePath(file_name.lower())
    ending = PurePath(path.stem).suffix if path.suffix in _PACKED else path.suffix
    if name := _NAMES.get("".join(filter(str.isalnum, (given or ending).lower()))):
        return name
    remedy = f"Name one of {', '.join(ENDINGS)}."
    if given:
        raise UsageError(f"There is no format {given[:40]!r}.", remedy)
    if not path.name:
        raise UsageError("The format is not given.", remedy)
    others = "`memex add` archives any file, and `memex graph` makes records of CSV, JSON or XML."
    raise UsageError(f"The ending of {file_name} tells no format.", f"{remedy} {others}")
