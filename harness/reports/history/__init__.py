"""A history as text, JSON or a web page."""
