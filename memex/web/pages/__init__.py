"""The pages. They only read; their scripts make changes through the API."""
