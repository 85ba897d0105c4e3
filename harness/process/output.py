"""What a child process prints: a kernel's printf, or a runtime's last words."""

import fcntl
import os
import re
import tempfile

from lanewise.model import plain

_KEPT = 4000  # bytes of each end. A runtime says what went wrong first, and then prints its stack.
_STORED = 1 << 24
# Intel's runtime asks this on any fault in its process, a kernel's own wild write included.
_BUG_REPORT = re.compile(r"PLEASE submit a bug report.*\n?")


class Output:
    """The file behind a child's stdout and stderr."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by its worker)
        # tempfile ignores the "a". A child would go on writing where it was before `clear`, behind a run of NULs.
        fcntl.fcntl(self.file, fcntl.F_SETFL, os.O_APPEND)

    def clear(self) -> None:
        os.ftruncate(self.file.fileno(), 0)

    def limit(self) -> None:
        """For a kernel that prints in a loop."""
        if self._size > _STORED:
            os.ftruncate(self.file.fileno(), _KEPT)
            os.write(self.file.fileno(), b"\n" * (_KEPT + 1))  # so that `text` sees that some is missing

    def text(self) -> str:
        """Its start and its end, safe for a terminal."""
        if not (size := self._size):
            return ""
        spans = [(size, 0)] if size <= 2 * _KEPT else [(_KEPT, 0), (_KEPT, size - _KEPT)]
        kept = b"\n... (the middle of this output is left out) ...\n".join(
            os.pread(self.file.fileno(), *span) for span in spans
        )
        return plain.block(_BUG_REPORT.sub("", kept.decode(errors="replace")))

    @property
    def _size(self) -> int:
        return os.fstat(self.file.fileno()).st_size
