"""Which code is hedgerow's, and which a user's. Nothing else decides that."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

# If a subclass replaces one of these, the inherited totals, queries and bounds describe some other
# learner.
_DECISIVE = ("update", "weights", "branch", "start_task")

# The overrides that this thread is inside, each as its object's id and its name.
_running: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("running", default=())


class Overridable:
    """A learner whose other calls go through a subclass's `update` and `weights`.

    Calls made from inside such an override must not, or they would never end. So each override is
    wrapped to say when it is running.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name in ("update", "weights"):
            member = inspect.getattr_static(cls, name, None) if overrides(cls, name) else None
            if isinstance(member, property) and member.fget:
                setattr(cls, name, member.getter(_announced(member.fget, name)))
            elif inspect.isfunction(member):
                setattr(cls, name, _announced(member, name))


def _announced(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def override(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        token = _running.set((*_running.get(), (id(self), name)))
        try:
            return function(self, *arguments, **keywords)
        finally:
            _running.reset(token)

    return override


def own_class(cls: type) -> type:
    """`cls` if hedgerow defines it, or else the nearest base that hedgerow does, or `object`."""
    return next((base for base in cls.__mro__ if base.__module__.startswith("hedgerow.")), object)


def overrides(cls: type, name: str) -> bool:
    """Whether a user's class has its own `name`."""
    return getattr(cls, name, None) is not getattr(own_class(cls), name, None)


@functools.lru_cache(256)
def _inherits_everything(cls: type) -> bool:
    return issubclass(cls, Overridable) and not any(overrides(cls, name) for name in _DECISIVE)


def is_ours(learner: object) -> bool:
    """Whether hedgerow's code both plays and learns, so that the core may be called directly."""
    cls: type = type(learner)
    return _inherits_everything(cls) and "update" not in learner.__dict__


def may_bypass(learner: object, name: str) -> bool:
    """Whether a call that rests on `update` or `weights` may go straight to hedgerow's own."""
    return is_ours(learner) or (id(learner), name) in _running.get()


def update_of(learner: Any) -> Callable[..., Any]:
    """The `update` that its other calls play their rounds by."""
    if (id(learner), "update") in _running.get():
        return functools.partial(own_class(type(learner)).update, learner)  # type: ignore[attr-defined]
    return learner.update  # type: ignore[no-any-return]
