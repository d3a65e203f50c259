"""Working files, which hold nothing that must last: locks, temporary folders and notes."""
