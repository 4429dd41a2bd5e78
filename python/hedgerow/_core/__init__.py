"""The C++ core, under one name whichever build was chosen. The stubs beside this describe it."""

import sys
from types import ModuleType

from hedgerow._dispatch import load_core

for _name, _member in vars(load_core()).items():
    if not _name.startswith("_"):
        globals()[_name] = _member
    if isinstance(_member, ModuleType):
        sys.modules[f"{__name__}.{_name}"] = _member
