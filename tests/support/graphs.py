"""Small graphs over files in the current folder."""

import csv
import json
from itertools import pairwise
from pathlib import Path

from memex import Graph


def chain(*nodes, fields=(), graph=None):
    """Nodes, each a type or (type, attributes), in a row; `fields` shape the first edge."""
    graph = graph or Graph()
    nodes = [(node, {}) if isinstance(node, str) else node for node in nodes]
    made = [graph.new_node(f"n{n}", kind, **given) for n, (kind, given) in enumerate(nodes)]
    for source, target in pairwise(made):
        is_shaped = fields and source is made[0]
        graph.link(source, target, graph.new_metadata("shape", *fields) if is_shaped else "")
    return graph


def json_reader(records, name="in.json", **attributes):
    Path(name).write_text(json.dumps(records))
    return "JSON_READER", {"url": name, **attributes}


def output_of(*nodes, **options):
    chain(*nodes, ("JSON_WRITER", {"url": "out.json"}), **options).run()
    return json.loads(Path("out.json").read_text())


def csv_rows(name, delimiter=","):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))
