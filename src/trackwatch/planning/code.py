"""A digest of the code that a stage runs, which comments, layout and reinstalling leave alone."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def code_digest(*sources: Path, package: Path = PACKAGE) -> str:
    """Digest these files, all that they import from the package, and those modules' templates."""
    reached, pending = set(sources), list(sources)
    while pending:
        found = _parse(pending.pop(), package)[1] - reached
        reached |= found
        pending += found
    contents = [_parse(source, package)[0] for source in reached]
    subpackages = {source.parent for source in reached if package in source.parent.parents}
    for folder in subpackages:
        contents += [template.read_bytes() for template in folder.glob("templates/[!.]*")]
    return hashlib.sha256(b"\0".join(sorted(contents))).hexdigest()


def module_file(name: str, package: Path = PACKAGE) -> Path:
    """Where a module of the package would be, without importing it."""
    return package.parent / f"{name.replace('.', '/')}.py"


@cache
def _parse(source: Path, package: Path) -> tuple[bytes, frozenset[Path]]:
    """A file's code without comments and docstrings, and the package's files that it imports."""
    tree = ast.parse(source.read_bytes(), source)
    names = []
    for statement in _statements(tree):
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{a.name}" for a in statement.names)]
        elif isinstance(statement, _DOCUMENTED):
            statement.body = [line for line in statement.body if not _is_docstring(line)]
    imported = {module_file(name, package) for name in names if name.startswith(f"{package.name}.")}
    if "importlib.import_module" in names:
        # The name is known only at run time, so any module beside or below this one may be meant.
        imported.update(source.parent.rglob("*.py"))
    return ast.unparse(tree).encode(), frozenset(filter(Path.is_file, imported))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """The node and the statements within it, but for those that only a type checker follows."""
    yield node
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
