"""Records and protocols. Every other layer may import them."""
