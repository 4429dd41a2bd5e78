"""Writes api.md from the installed package's signatures and docstrings."""

import functools
import importlib
import inspect
from pathlib import Path

from hedgerow.learners.base import derived
from hedgerow.learners.compiled import CompiledLearner

PARTS = ("covers", "distributed", "environments", "forecasting", "games", "runs")
MODULES = ["hedgerow", *(f"hedgerow.{part}" for part in PARTS)]
INTRODUCTION = """# API reference

Every public name, with the first paragraph of its docstring; `help()` shows the rest. Each of our
learners also has the members of `Learner` and of `CompiledLearner`.
`python docs/make_api.py` writes this page.
"""


def summary(thing: object) -> str:
    paragraph = (inspect.getdoc(thing) or "").split("\n\n")[0]
    return " ".join(paragraph.split()).replace("|", r"\|")


def parameters(function: object) -> str:
    """The signature without annotations, which print differently in each Python and NumPy."""
    shown, starred = [], False
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self" or name.startswith("_"):
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and not starred:
            shown.append("*")
        starred |= parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_POSITIONAL)
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = getattr(parameter.default, "__name__", repr(parameter.default))
        shown.append(stars + name + ("" if parameter.default is parameter.empty else f"={default}"))
    return f"({', '.join(shown)})"


def describe(name: str, thing: object, listed: list[object]) -> list[str]:
    is_class = isinstance(thing, type)
    own = [c for c in thing.__mro__ if c.__module__.startswith("hedgerow")] if is_class else []
    is_built = not is_class or any({"__init__", "__new__"} & vars(c).keys() for c in own)
    is_built &= not getattr(thing, "_is_protocol", False) and not name.endswith("Learner")
    lines = [f"### {name}", ""]
    if is_built:
        lines += [f"`{name}{parameters(thing)}`", ""]
    lines += [summary(thing), ""]
    # What a listed base class offers is shown there.
    covered = {c for base in own[1:] if base in listed for c in base.__mro__}
    members = {key: value for c in own[::-1] if c not in covered for key, value in vars(c).items()}
    rows = []
    for key, member in sorted(members.items()):
        if key.startswith("_"):
            continue
        if isinstance(member, property | derived | functools.cached_property):
            rows.append(f"| `{key}` | {summary(member)} |")
        elif inspect.isfunction(member):
            rows.append(f"| `{key}{parameters(member)}` | {summary(member)} |")
    return lines + (["| Member | |", "|---|---|", *rows, ""] if rows else [])


def page() -> str:
    sections: dict[str, dict[str, object]] = {}
    listed: list[object] = []
    for name in MODULES:
        module = importlib.import_module(name)
        found = {key: getattr(module, key) for key in sorted(module.__all__, key=str.lower)}
        if name == "hedgerow":
            found["CompiledLearner"] = CompiledLearner
        sections[name] = {key: thing for key, thing in found.items() if thing not in listed}
        listed += sections[name].values()
    lines = [INTRODUCTION]
    for name, things in sections.items():
        lines += [f"## {name}", ""]
        for key, thing in things.items():
            lines += describe(key, thing, listed)
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page())
