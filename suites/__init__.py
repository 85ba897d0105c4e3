"""The built-in suites: pytest files only."""
