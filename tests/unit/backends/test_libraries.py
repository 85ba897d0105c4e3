import pytest

from lanewise.backends import libraries
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.model.errors import Unavailable


def test_an_upgrade_of_the_c_library_is_a_change_of_the_compiler(tmp_path, monkeypatch):
    (part := tmp_path / "libc.so").write_text("old")
    identity = Identity(lambda: Parts([part, *libraries.needed_by()]))
    part.write_text("newer")
    monkeypatch.setattr(libraries, "_mapped", lambda: {"/lib/ld-linux-x86-64.so.2 (deleted)"})
    with pytest.raises(Unavailable, match=r"the compiler changed during the run: .*libc\.so was modified"):
        identity.undisturbed(lambda: b"a module")
