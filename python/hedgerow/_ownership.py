"""Which code is hedgerow's, and which a user's. Nothing else decides that."""

import functools

# If a subclass replaces one of these, the inherited totals, queries and bounds describe some other
# learner.
_DECISIVE = ("update", "weights", "branch", "start_task")


def own_class(cls: type) -> type:
    """`cls` if hedgerow defines it, or else the nearest base that hedgerow does, or `object`."""
    return next((base for base in cls.__mro__ if base.__module__.startswith("hedgerow.")), object)


def overrides(cls: type, name: str) -> bool:
    """Whether a user's class has its own `name`."""
    return getattr(cls, name, None) is not getattr(own_class(cls), name, None)


@functools.lru_cache(256)
def _inherits_everything(cls: type) -> bool:
    # Only classes that hold all of their state can play; the bare protocol cannot.
    return hasattr(own_class(cls), "_export") and not any(overrides(cls, n) for n in _DECISIVE)


def is_ours(learner: object) -> bool:
    """Whether hedgerow's code both plays and learns, so that the core may be called directly."""
    cls: type = type(learner)
    return _inherits_everything(cls) and "update" not in learner.__dict__
