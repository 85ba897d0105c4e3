"""A kernel's C++ name, and the text that makes any compiler say which symbol it means.

Only a compiler can resolve `ns::reduce<float, 256>`. So the source gets a variable with a plain name, the kernel's
*alias*, that points to it. That instantiates a template and keeps a static kernel, and the module shows
where the alias points.
"""

import hashlib
import re

CPP_DIALECTS = ("cuda", "hip")
ALIAS_PREFIX = "lanewise_alias_"
_NAME = re.compile(
    r"(?P<function>(?:::)?(?:\w+::)*(?P<base>[^\W\d][\w$]*) *(?:<[\w :,<>()\[\]*&+\-.'!|=%?/^~]*>)?) *"
    r"(?P<parameters>\([\w :,<>()\[\]*&]*\))?"
)


def is_plain(name: str) -> bool:
    """Whether it could be a symbol as it is."""
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name))


def may_be_symbol(name: str, text: str, *, mangles: bool) -> bool:
    """Whether C++ `text` may well give the kernel just that symbol. `mangles` is false where any plain name is one."""
    return is_plain(name) and bool(not mangles or re.search(r'extern\s*"C"', text))


def is_cpp_name(name: str) -> bool:
    """Whether it has the form `ns::function<arguments>(parameters)`, of which only the function is needed."""
    return bool(_NAME.fullmatch(name))


def base_name(name: str) -> str:
    """`reduce`, of `ns::reduce<float, 256>`."""
    return _parsed(name)["base"]


def alias(name: str) -> str:
    """The symbol of the variable that points to the kernel."""
    return ALIAS_PREFIX + hashlib.sha256(name.encode()).hexdigest()[:16]


def alias_definition(name: str) -> str:
    """The text to put after the source."""
    return _after_source(name, f'extern "C" {{ __device__ __attribute__((used)) auto {alias(name)} = ADDRESS; }}')


def mention(name: str) -> str:
    """Text that compiles if the name means one thing, and that instantiates nothing."""
    return _after_source(name, "typedef decltype(ADDRESS) lanewise_mention;")


def _after_source(name: str, line: str) -> str:
    function, parameters = _parsed(name).group("function", "parameters")
    address = f"&{function}"
    if parameters:  # apart, since older clangs pick no kernel among overloads for a __device__ variable
        picked = f"{alias(name)}_overload"
        line, address = f"static constexpr void (*{picked}){parameters} = {address};\n{line}", picked
    before, _, after = line.rpartition("ADDRESS")
    return f'\n\n#line 1 "name"\n{before}{address}{after}\n'  # the source may end in a backslash


def _parsed(name: str) -> re.Match[str]:
    parsed = _NAME.fullmatch(name)
    assert parsed
    return parsed
