"""The types of node, by the names that graphs use."""

from memex.flow.graph.nodes import fixing, ordering, readers, sql, writers
from memex.flow.graph.nodes.base import Component

TYPES: dict[str, type[Component]] = {
    "FEED_READER": readers.FeedReader,
    "CSV_READER": readers.CsvReader,
    "JSON_READER": readers.JsonReader,
    "XML_READER": readers.XmlReader,
    "SQL_READER": sql.SqlReader,
    "MEMEX_READER": readers.MemexReader,
    "FILTER": fixing.Filter,
    "SORT": ordering.Sort,
    "UNIQUE": ordering.Unique,
    "DUMMY": Component,
    "FIX": fixing.Fix,
    "CSV_WRITER": writers.CsvWriter,
    "JSON_WRITER": writers.JsonWriter,
    "MEMEX_WRITER": writers.MemexWriter,
}
