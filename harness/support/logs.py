"""A compiler's log, cut to a size that results can hold."""

import re

LOG_BYTES = 64 * 1024  # the most that is kept of one
_END, _AROUND_ERROR, _SUMMARY = 26 * 1024, 4 * 1024, 1000
_PIECE = 1 << 20
_ERROR = re.compile(rb"(?:error|Error|ERROR)(?: #[\w-]+)? ?:")
_BEFORE_ERRORS = re.compile(r"^\s*$|^In file included from |: In \w+ |\b(?:warning|note)(?: #[\w-]+)? ?:")


class Log:
    """Takes a log in pieces, and keeps its start, its first error and its end."""

    def __init__(self, content: bytes | memoryview = b"") -> None:
        self._size = 0
        self._head = self._tail = b""
        self._error: tuple[int, bytes] | None = None  # where the passage starts, and what it says
        for start in range(0, len(content), _PIECE):
            self.add(bytes(content[start : start + _PIECE]))

    def add(self, piece: bytes) -> None:
        self._size += len(piece)
        self._head += piece[: max(0, _END - len(self._head))]
        window = self._tail + piece
        # An error at the very end stays in the tail, until the lines that explain it have come.
        if not self._error and (found := _ERROR.search(window, 0, max(0, len(window) - _AROUND_ERROR))):
            earliest = max(0, found.start() - _SUMMARY)
            start = max(earliest, window.rfind(b"\n", earliest, found.start()) + 1)
            self._error = self._size - len(window) + start, window[start : found.start() + _AROUND_ERROR]
        self._tail = window[-LOG_BYTES:]

    def __str__(self) -> str:
        if self._size <= LOG_BYTES:
            return self._tail.decode(errors="replace")
        passages = [(0, self._head), *filter(None, [self._error]), (self._size - _END, self._tail[-_END:])]
        kept, end = b"", 0
        for start, passage in sorted(passages):
            if start > end:
                kept += f"\n[{start - end:,} of this log's {self._size:,} bytes are cut here]\n".encode()
            kept += passage[max(0, end - start) :]
            end = max(end, start + len(passage))
        return kept.decode(errors="replace")


def cut(text: str) -> str:
    """As a Log would keep it."""
    if len(text) <= LOG_BYTES:
        return text
    log = Log()
    for start in range(0, len(text), _PIECE):
        log.add(text[start : start + _PIECE].encode(errors="replace"))
    return str(log)


def headline(message: str) -> str:
    """The first line of a compile failure; or its first error, if a stage passed on its compiler's log as it was."""
    first = message.partition("\n")[0]
    return (first_error(message) or first) if _BEFORE_ERRORS.search(first) else first


def first_error(log: str) -> str | None:
    """A warning or a line of the source may hold the word too, so a line that reports an error is preferred."""
    lines = [line.strip() for line in log.splitlines() if "error" in line.lower()]
    reporting = [line for line in lines if _ERROR.search(line.encode(errors="replace"))]
    return next((line[:_SUMMARY] for line in (*reporting, *lines)), None)
