"""Long-lived worker processes with a time and a memory limit."""
