"""A run or a diff, as text, JSON, JUnit XML, Markdown and a web page."""
