"""The SQLite catalog of the archive: documents, views and the change feed."""
