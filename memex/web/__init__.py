"""The HTTP API and the pages: a thin skin on the library."""
