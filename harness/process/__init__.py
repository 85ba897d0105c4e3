"""Child processes, which hold all vendor libraries, and their deadlines."""
