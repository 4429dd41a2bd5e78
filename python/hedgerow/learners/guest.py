"""A learner written in Python, made fit for whatever holds one of hedgerow's."""

from typing import Any

from hedgerow._core import learners
from hedgerow._guests import Host, clipping_range, stated_range, stated_settings
from hedgerow._ownership import is_ours
from hedgerow._types import Settings
from hedgerow._undo import Undo, checkpoint
from hedgerow.learners.base import Fixed, derived, host_in_core
from hedgerow.learners.compiled import CompiledLearner


class Guest(CompiledLearner):
    """Plays any object with `weights` and `update`, and keeps its books for it.

    What it pays is worked out from its weights, children copy their parent's regret, and there is
    no bound. If the object raises it may have changed, so a holder must be ready to undo the call.
    """

    _core: learners.Guest

    def __init__(self, learner: Any, *, clips: bool = True) -> None:
        """If `clips`, a learner that says that it clamps is scored on the clamped losses."""
        clip_to = clipping_range(learner) if clips else None
        self._start(learner, {"loss_range": stated_range(learner), "clip": bool(clip_to)})

    @property
    def learner(self) -> Any:
        """The user's object."""
        return self._core.host().learner

    @derived
    def settings(self) -> Settings:
        """The object's own."""
        return stated_settings(self.learner)

    def checkpoint(self) -> Undo:
        """A function that puts back the books and the object, which stays the one that is held."""
        learner, arrays = self.learner, self._core.state()
        undo_learner = checkpoint(learner)

        def undo() -> None:
            undo_learner()
            self._core.restore(arrays)
            self._core.host().learner = learner

        return undo

    def _start(self, learner: Any, settings: Settings) -> None:
        clip_to = settings["loss_range"] if settings["clip"] else None
        super().__init__(host_in_core(Host(learner), clip_to), settings)

    def _start_blank(self, settings: Settings) -> None:
        self._start(Fixed([1.0]), settings)


def adopt(learner: Any) -> CompiledLearner:
    """`learner` itself if the core plays it, and otherwise a `Guest` of it."""
    is_compiled = isinstance(learner, CompiledLearner) and is_ours(learner)
    return learner if is_compiled else Guest(learner)
