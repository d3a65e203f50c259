"""Find a module by its name, importing no more than that one needs."""

from importlib import import_module
from typing import TYPE_CHECKING

from memex.errors import describe
from memex.flow.errors import ScriptError, suggestion
from memex.flow.module import Module

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINTS = "memex.flow"

_BUILT_IN = {
    "commands.opening": "open-file open-http open-tar read-dir read-string",
    "commands.strings": "as-lines as-records lines-to-records split-lines filter-strings match "
    "template add-preamble-epilogue",
    "commands.writing": "print write",
    "commands.json": "decode-json encode-json",
    "commands.yaml": "decode-yaml encode-yaml",
    "commands.csv": "decode-csv encode-csv",
    "commands.xml": "decode-xml handle-generic-xml encode-xml",
    "commands.html": "decode-html",
    "graph.feed": "decode-feed",
    "commands.marcxml": "handle-marcxml encode-marcxml",
    "commands.marc21": "decode-marc21 encode-marc21 decode-aseq",
    "commands.pica": "decode-pica encode-pica",
    "commands.formeta": "as-formeta-records decode-formeta encode-formeta",
    "fix.command": "fix",
    "commands.records": "flatten encode-literals literal-to-object object-to-literal change-id "
    "merge-same-ids",
    "commands.listing": "list-fix-paths list-fix-values find-fix-paths",
    "commands.triples": "stream-to-triples collect-triples count-triples sort-triples",
    "commands.plumbing": "stream-tee object-tee xml-tee pass-through wait-for-inputs",
}
_HOMES = {name: home for home, names in _BUILT_IN.items() for name in names.split()}
ALIASES = {"stream-to-xml": "encode-xml", "thread-object-tee": "object-tee"}
_LEFT_OUT = """
add-oreaggregation batch-log batch-reset calculate-metrics catch-object-exception
catch-stream-exception decode-mab decode-string decouple defer-stream digest-file discard-events
draw-uniform-sample extract-element filter filter-duplicate-objects filter-null-values
filter-records-by-path filter-triples from-jdom-document handle-cg-xml handle-comarcxml
handle-mabxml handle-picaxml handle-ppxml jscript json-to-elasticsearch-bulk log-object log-stream
log-stream-time log-time map-to-stream merge-batch-stream normalize-unicode-stream
normalize-unicode-string object-batch-log open-oaipmh open-resource open-sru rdf-macros read-beacon
read-triples record-to-entity regex-decode remodel-pica-multiscript reorder-triple
reset-object-batch retrieve-triple-objects sleep split-xml-elements stream-count
string-list-map-to-stream to-jdom-document triples-to-stream validate-json write-files
write-triple-objects write-triples write-xml-files
"""


def _entry_points() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def is_built_in(name: str) -> bool:
    return name in _HOMES


def names() -> list[str]:
    return list(dict.fromkeys([*_HOMES, *sorted(_entry_points().names)]))


def find(name: str, built_in_only: bool = False) -> Module:
    name = ALIASES.get(name, name)
    if name in _HOMES:
        for value in vars(import_module(f"memex.flow.{_HOMES[name]}")).values():
            declaration = getattr(value, "declaration", None)
            if isinstance(declaration, Module) and declaration.name == name:
                return declaration
    for entry in _entry_points().select(name=name):
        if built_in_only:
            raise ScriptError(f"The playground cannot run {name}; it reaches only its panes.")
        try:
            added: Module = entry.load().declaration
        except Exception as error:
            raise ScriptError(f"{name} ({entry.value}) does not load: {describe(error)}") from error
        return added
    raise _unknown(name)


def _unknown(name: str) -> ScriptError:
    listed = "`memex flux --help` lists the commands."
    if name == "morph":
        return ScriptError("Morph is out of scope for memex.", "Write the rules in Fix.")
    if "." in name:
        return ScriptError(f"Java classes, such as {name}, are out of scope for memex.", listed)
    if name in _LEFT_OUT.split():
        return ScriptError(f"Metafacture's command {name} is out of scope for memex.", listed)
    return ScriptError(f"There is no command {name}.", suggestion(name.lower(), names()))
