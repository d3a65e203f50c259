"""Parsing mail."""
