"""One reader and one writer for each format."""
