"""ETL graphs: nodes that read, change and write records, and edges between them."""
