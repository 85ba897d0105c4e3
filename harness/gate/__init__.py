"""Whether a new compiler may ship, and where it went wrong."""
