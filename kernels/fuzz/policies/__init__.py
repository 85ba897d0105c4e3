"""What to generate. Nothing here knows how a program is printed."""
