"""A learner written in Python, made fit for whatever holds one of hedgerow's."""

from typing import Any

from hedgerow._core import learners
from hedgerow._guests import Host
from hedgerow._ownership import is_ours
from hedgerow._types import Settings
from hedgerow.learners.base import Fixed
from hedgerow.learners.compiled import CompiledLearner


class Guest(CompiledLearner):
    """Plays any object with `weights` and `update`, and keeps its books for it.

    What it pays is worked out from its weights, children copy their parent's regret, and there is
    no bound. If the object raises it may have changed, so a holder must be ready to undo the call.
    """

    _core: learners.Guest

    def __init__(self, learner: Any) -> None:
        host = Host(learner)
        super().__init__(learners.Guest(host.size, host), {})

    @property
    def learner(self) -> Any:
        """The user's object."""
        return self._core.host().learner

    def _start_blank(self, settings: Settings) -> None:
        Guest.__init__(self, Fixed([1.0]))


def adopt(learner: Any) -> CompiledLearner:
    """`learner` itself if the core plays it, and otherwise a `Guest` of it."""
    is_compiled = isinstance(learner, CompiledLearner) and is_ours(learner)
    return learner if is_compiled else Guest(learner)
