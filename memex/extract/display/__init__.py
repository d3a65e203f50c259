"""Documents as a reader sees them: page images, where their words lie, and formatted text."""
