"""Compiler logs and ids may hold anything. These make them text that no terminal, parser or reader mistakes."""

import re

# Controls, what reorders or breaks a line, and what XML or UTF-8 cannot hold. All but the tab and the newline.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def block(text: str, longest: int | None = None) -> str:
    """With each unprintable character spelt out, as `\\x1b`."""
    if longest and len(text) > longest:
        text = f"{text[:longest]}... ({len(text) - longest:,} more characters in results.jsonl)"
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def line(text: str, longest: int | None = None) -> str:
    """As `block`, with newlines and tabs spelt out too."""
    if text.isprintable() and not (longest and len(text) > longest):
        return text
    return block(text, longest).replace("\n", "\\n").replace("\t", "\\t")
