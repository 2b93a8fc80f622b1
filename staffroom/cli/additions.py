"""Finds what a user added to a copied module of tools, so that an upgrade can carry it into the new module."""

import ast
from collections.abc import Iterable

from staffroom.copies import tools_in


def defined(source: bytes) -> set[str]:
    return {name for statement in ast.parse(source).body for name in _bound(statement)}


def imported(module: str, sources: Iterable[bytes]) -> set[str]:
    """The names that these sources take from the module."""
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    taken = {
        alias.name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module == module
        for alias in node.names
    }
    holders = (module, module.rpartition(".")[2])
    return taken | {
        node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) in holders
    }


def carried(old: bytes, new: bytes, used: set[str], ours: set[str]) -> tuple[bytes, list[str]]:
    """The new module followed by the old one's own tools and used names, with all that they need; and those names."""
    text = old.decode("utf-8-sig").replace("\r\n", "\n")
    statements, taken = ast.parse(text).body, defined(new)
    own = sorted(((set(tools_in(text)) - ours) | used) & defined(old) - taken)
    needed, pieces = set(own), dict[int, str]()
    lines = text.split("\n")
    while True:
        before = len(needed)
        for number, statement in enumerate(statements):
            if not needed & _bound(statement):
                continue
            if isinstance(statement, ast.Import | ast.ImportFrom):
                pieces[number] = _narrowed(statement, needed)
            else:
                first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
                pieces[number] = "\n".join(lines[first - 1 : statement.end_lineno])
                needed |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} - taken
        if len(needed) == before:
            break
    return new + "".join(f"\n\n{pieces[number]}\n" for number in sorted(pieces)).encode(), own


def _narrowed(statement: ast.Import | ast.ImportFrom, needed: set[str]) -> str:
    """The other names were for our old code, and may be gone."""
    names = [alias for alias in statement.names if _name(alias) in needed]
    if isinstance(statement, ast.Import):
        return ast.unparse(ast.Import(names))
    return ast.unparse(ast.ImportFrom(statement.module, names, statement.level))


def _bound(statement: ast.AST) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.alias):
        return {_name(statement)}
    if isinstance(statement, ast.Name):
        return {statement.id} if isinstance(statement.ctx, ast.Store) else set()
    if isinstance(statement, ast.comprehension):
        return set()
    return {name for part in ast.iter_child_nodes(statement) for name in _bound(part)}


def _name(alias: ast.alias) -> str:
    return (alias.asname or alias.name).partition(".")[0]
