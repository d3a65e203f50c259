"""Streams of records: Flux, Fix, graphs and the bulk loader."""
