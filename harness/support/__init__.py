"""What both the builder and the back ends need: hashes, the cache, headers, logs and binary formats."""
