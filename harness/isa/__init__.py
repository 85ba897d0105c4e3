"""The instruction sets of the vendors as tables of families, and which families a piece of code has."""
