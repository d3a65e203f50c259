"""The plain files that are the truth, and the only code that writes them."""
