"""One module for each kind of document. `memex.extract.formats` says which reads what."""
