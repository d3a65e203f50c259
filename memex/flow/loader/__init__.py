"""The bulk loader: RDF and JSON lines in, one record for each subject out."""
