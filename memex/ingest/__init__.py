"""From a file to a document: watch, settle, hash, stage, extract, publish."""
