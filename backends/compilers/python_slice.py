"""The part of a Python file that one of its functions needs."""

import ast
import dis
from collections.abc import Collection, Iterator
from types import CodeType


def needed_by(function: str, tree: ast.Module, without: Collection[str]) -> ast.Module:
    """The statements that set the globals that it reads, directly or not, less the decorators `without`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = [each for each in node.decorator_list if _called(each) not in without]
    assigned = {name for each in tree.body if isinstance(each, ast.Assign | ast.AnnAssign) for name in _stored(each)}
    sets = {each: {*_stored(each), *_changed(each, assigned)} for each in tree.body}
    kept, needed = {each for each in tree.body if _is_for_all(each)}, {function}
    while new := {each for each in tree.body if each not in kept and sets[each] & needed}:
        kept |= new
        needed.update(name for each in new for name in _names(_code(each), ("LOAD_NAME", "LOAD_GLOBAL")))
    if any(isinstance(node, ast.Global) and needed.intersection(node.names) for node in ast.walk(tree)):
        return tree  # any call could change that global
    return ast.Module([each for each in tree.body if each in kept], [])


def decorated_with(decorator: str, text: str) -> list[str]:
    """The functions that are."""
    functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    return [each.name for each in functions if decorator in map(_called, each.decorator_list)]


def _called(decorator: ast.expr) -> str:
    return ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator).rpartition(".")[2]


def _is_for_all(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and (
        statement.module == "__future__" or statement.names[0].name == "*"
    )


def _stored(statement: ast.stmt) -> set[str]:
    return {each.argval for each in dis.get_instructions(_code(statement)) if each.opname == "STORE_NAME"}


def _changed(statement: ast.stmt, assigned: set[str]) -> Iterator[str]:
    """`TABLE`, of `TABLE[key] = value` or `TABLE.update(...)`."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return
    for node in ast.walk(statement):
        stores = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        calls = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if stores or calls:
            root = _root(node)
            yield from [root] * (stores or root in assigned)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Expr | ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _code(statement: ast.stmt) -> CodeType:
    return compile(ast.Module([statement], []), "<statement>", "exec", dont_inherit=True)


def _names(code: CodeType, operations: Collection[str]) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in operations)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, operations)
