"""A personal memex: drop a file in the inbox, find it a second later."""
