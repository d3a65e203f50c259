"""Associations between documents, and the trails that people make through them."""
