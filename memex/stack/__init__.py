"""Install and run the local servers."""

from memex.stack.stack import Stack

__all__ = ["Stack"]
