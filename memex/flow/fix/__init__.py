"""Metafacture's Fix language. `script.Script` is the way in."""
