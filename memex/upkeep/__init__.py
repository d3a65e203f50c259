"""Looking after the archive: verify, repair, export and purge."""
