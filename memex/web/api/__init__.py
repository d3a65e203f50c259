"""The JSON API. Each route is one library call."""
