"""The commands that Flux has built in."""
