"""Runs on another machine, and holds a lock for as long as the controller is connected. execnet sends this very text.

Workers there wait for that lock, since execnet does not tell them when the connection that they share is lost.
"""

import fcntl
import tempfile
from contextlib import suppress

if __name__ == "__channelexec__":
    channel = globals()["channel"]
    with tempfile.NamedTemporaryFile(prefix="lanewise-connection_lock-") as file, suppress(EOFError):
        fcntl.flock(file, fcntl.LOCK_EX)
        channel.send(file.name)
        channel.waitclose()
