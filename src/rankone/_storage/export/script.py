"""Write predict.py, from the very functions by which rankone reads cells.

Only our own source goes into it. All that came from a user's table is data in model.onnx.
"""

import ast
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from rankone._storage.export.runtime import main


class _Definition(NamedTuple):
    """A top-level statement, with the comments above it, and the global names that it may use."""

    text: str
    uses: list[str]
    is_constant: bool


class _Module(NamedTuple):
    """A module's definitions by name, in their order, and for each imported name its module and original name."""

    definitions: dict[str, _Definition]
    imports: dict[str, tuple[str | None, str]]


def script_for(readers: Mapping[str, Callable[..., Any]], feeders: Mapping[str, Callable[..., Any]]) -> str:
    """Give the source of a predict.py that has these kinds of column and of input."""
    wanted: dict[str, set[str]] = {main.__name__: set()}
    imports: set[tuple[str | None, str, str]] = set()

    def add(module: str, name: str) -> None:
        source = _parsed(module)
        if name in source.definitions and name not in wanted.get(module, ()):
            wanted.setdefault(module, set()).add(name)
            for used in source.definitions[name].uses:
                add(module, used)
        elif name in source.imports:
            origin, original = source.imports[name]
            if origin and origin.startswith("rankone"):
                add(origin, original)
            else:
                imports.add((origin, original, name))

    for function in (main.main, *readers.values(), *feeders.values()):
        add(function.__module__, function.__name__)
    kept = [found for module in wanted for name, found in _parsed(module).definitions.items() if name in wanted[module]]
    constants = [found.text for found in _in_order_of_use(wanted) if found.is_constant]
    tables = [
        f"{table}[{kind!r}] = {function.__name__}".replace("'", '"')
        for table, functions in (("READERS", readers), ("FEEDERS", feeders))
        for kind, function in functions.items()
    ]
    head = "\n\n".join([f'"""{main.__doc__}"""', *_import_blocks(imports), "\n".join(constants)])
    end = "\n".join([*tables, "", 'if __name__ == "__main__":', "    main()"])
    return "\n\n\n".join([head, *(found.text for found in kept if not found.is_constant), end]) + "\n"


def _in_order_of_use(wanted: Mapping[str, set[str]]) -> Iterator[_Definition]:
    """Give the definitions module by module, with each module after those that it imports from."""
    done = set()

    def visit(module: str) -> Iterator[_Definition]:
        if module in wanted and module not in done:
            done.add(module)
            for origin, _ in _parsed(module).imports.values():
                yield from visit(origin or "")
            yield from (found for name, found in _parsed(module).definitions.items() if name in wanted[module])

    for module in wanted:
        yield from visit(module)


def _import_blocks(imports: set[tuple[str | None, str, str]]) -> Iterator[str]:
    """Spell the imports from the standard library, and then the others."""
    lines = {name: f"import {name}" + f" as {alias}" * (alias != name) for origin, name, alias in imports if not origin}
    lines = dict(sorted(lines.items()))
    for origin in sorted({origin for origin, _, _ in imports if origin}):
        names = sorted(name for source, name, _ in imports if source == origin)
        lines[f"{origin}."] = f"from {origin} import {', '.join(names)}"
    for is_standard in (True, False):
        yield "\n".join(
            line for name, line in lines.items() if (name.partition(".")[0] in sys.stdlib_module_names) == is_standard
        )


@cache
def _parsed(module: str) -> _Module:
    source = inspect.getsource(import_module(module))
    lines = source.split("\n")
    parsed = _Module({}, {})
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = getattr(statement, "module", None)
            parsed.imports.update({alias.asname or alias.name: (origin, alias.name) for alias in statement.names})
        elif name := _name_defined(statement):
            start = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", ())]) - 1
            while lines[start - 1].startswith("#"):
                start -= 1
            text = "\n".join(lines[start : statement.end_lineno])
            is_constant = isinstance(statement, ast.Assign | ast.AnnAssign)
            parsed.definitions[name] = _Definition(text, _globals_used(statement), is_constant)
    return parsed


def _name_defined(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _globals_used(statement: ast.stmt) -> list[str]:
    nodes = list(ast.walk(statement))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names = sorted((node for node in nodes if isinstance(node, ast.Name)), key=lambda node: node.lineno)
    return list(dict.fromkeys(node.id for node in names if node.id not in local))
