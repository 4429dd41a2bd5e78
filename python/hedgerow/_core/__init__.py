"""The C++ core, under one name whichever build was chosen. The stubs beside this describe it."""

import sys
from types import ModuleType

from hedgerow._dispatch import load_core
from hedgerow.errors import BadValue as _BadValue

_built = load_core()
_built.raise_bad_values_as(_BadValue)
for _name, _member in vars(_built).items():
    if not _name.startswith("_"):
        globals()[_name] = _member
    if isinstance(_member, ModuleType):
        sys.modules[f"{__name__}.{_name}"] = _member
