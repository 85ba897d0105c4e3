"""From kernel text to loadable modules: batches, the cache and the compilers' processes."""
