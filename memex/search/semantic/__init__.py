"""Search by meaning: the optional `semantic` extra."""
