"""The library: `Memex` wires the parts together."""
