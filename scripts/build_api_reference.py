"""Write docs/api.md from the signatures and docstrings of the names that `mtgauge` exports."""

import ast
import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import mtgauge

PATH = Path(__file__).parents[1] / "docs" / "api.md"
HEADER = """# API reference

Generated from the docstrings by `make api-reference`. [Python API](python.md) is the introduction.
"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Yields):\n((?:    .*\n?)+)", re.M)


def format_signature(function: Any, name: str) -> str:
    """Format the parameters with their defaults as the source spells them, without annotations."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    for node in ast.walk(definition.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{name}({re.sub(r'^self(, )?', '', ast.unparse(definition.args))})"


def format_section(match: re.Match[str]) -> str:
    """Format one section of a Google-style docstring as Markdown."""
    entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=    \S)", match[2])]
    if match[1] in ("Returns", "Yields"):
        return f"**{match[1]}:** {' '.join(entries)}\n"
    items = [re.sub(r"^([\w*, ]+): ", r"- `\1`: ", entry) for entry in entries]
    return "\n".join([f"**{match[1]}:**", "", *items, ""])


def format_docstring(value: Any) -> str:
    """Format the docstring of `value` as Markdown."""
    return _SECTION.sub(format_section, inspect.cleandoc(value.__doc__ or "")).strip()


def format_members(cls: type) -> str:
    """List the public methods and properties of `cls` with the first paragraph of their docstrings."""
    items = []
    for name, member in vars(cls).items():
        is_function = inspect.isfunction(member)
        if not name.startswith("_") and (is_function or hasattr(member, "fget") or hasattr(member, "func")):
            summary = " ".join((member.__doc__ or "").split("\n\n")[0].split())
            items.append(f"- `{format_signature(member, name) if is_function else name}`: {summary}")
    return "\n".join(["**Members:**", "", *items]) if items else ""


def format_entry(name: str) -> str:
    """Format the section of one exported name."""
    value = getattr(mtgauge, name)
    function = value if inspect.isfunction(value) else vars(value).get("__init__")
    parts = [f"## `{name}`"]
    if function and function.__code__.co_filename.endswith(".py"):
        signature = textwrap.fill(format_signature(function, f"mtgauge.{name}"), 116, subsequent_indent="    ")
        parts.append(f"```text\n{signature}\n```")
    parts += [format_docstring(value), format_members(value) if inspect.isclass(value) else ""]
    return "\n\n".join(filter(None, parts))


def build_reference() -> str:
    """Return the whole page: the functions and classes, then the metric registry and the exceptions."""
    last_names = ["metrics", "InputError", "Notice"]
    names = [name for name in mtgauge.__all__ if name not in (*last_names, "__version__")]
    return "\n".join([HEADER, *(f"{format_entry(name)}\n" for name in (*names, *last_names))])


if __name__ == "__main__":
    PATH.write_text(build_reference(), encoding="utf-8")
