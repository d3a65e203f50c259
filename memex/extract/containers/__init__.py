"""Files that hold other files: archives, mailboxes and messages."""
