"""Listing opcodes with a disassembler that is asked about each encoding only once."""

import pytest

from lanewise.backends.formats import amd_code_object, amd_listing
from lanewise.model.errors import Failure, Kind

START = 0x100
TEXTS = {b"nop.": "s_nop 0", b"wideadd.": "v_add_f64 v[0:1], 0, 0", b"widemul.": "v_mul_f64 v[0:1], 0, 0"}


@pytest.fixture
def list_code(monkeypatch):
    amd_listing._opcodes_by_encoding.cache_clear()

    def list_code(code, arch="gfx942", beyond=b""):
        """The opcodes, and the offsets that were disassembled."""
        asked = []

        def text_at(address):
            asked.append(at := address - START)
            return next(
                ((text, len(each)) for each, text in TEXTS.items() if (code + beyond).startswith(each, at)), None
            )

        monkeypatch.setattr(amd_code_object, "arch_of", lambda _: arch)
        monkeypatch.setattr(
            amd_code_object, "kernels", lambda _: {"k": amd_code_object.CompiledKernel(START, code, 64, 0)}
        )
        return amd_listing.listing(b"", text_at)["k"], asked

    yield list_code
    amd_listing._opcodes_by_encoding.cache_clear()


def test_an_encoding_is_disassembled_once_for_each_chip(list_code):
    assert list_code(b"nop.wideadd.nop.wideadd.widemul.") == ({"s_nop", "v_add_f64", "v_mul_f64"}, [0, 4, 24])
    assert list_code(b"widemul.nop.") == ({"s_nop", "v_mul_f64"}, [])
    assert list_code(b"nop.", "gfx1100") == ({"s_nop"}, [0])


@pytest.mark.parametrize(("code", "beyond"), [(b"nop.junk", b""), (b"nop.wide", b"add.")])
def test_bytes_that_are_not_a_whole_instruction_are_the_compilers_fault(list_code, code, beyond):
    with pytest.raises(
        Failure, match=f"{code[4:].hex()} in the machine code are not an instruction of gfx942"
    ) as caught:
        list_code(code, beyond=beyond)
    assert caught.value.kind is Kind.COMPILE
