"""The followers that carry the archive elsewhere: to CouchDB, and to mirrors."""
