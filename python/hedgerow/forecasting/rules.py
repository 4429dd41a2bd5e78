"""From the argument `rule` to the learner that will weigh the experts."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from hedgerow._checks import refuse
from hedgerow._copies import copy_learner
from hedgerow._guests import looks_like_a_learner
from hedgerow.learners.base import Learner
from hedgerow.learners.compiled import CompiledLearner
from hedgerow.learners.guest import adopt
from hedgerow.learners.hedge import AdaHedge
from hedgerow.learners.mixtures import BOA, FixedShare, MLPoly, MLProd

Rule: TypeAlias = str | Learner | Callable[..., Learner]


def _hedge(n_experts: int, eta: float | None = None, forgetting: float = 0.0) -> CompiledLearner:
    return FixedShare(n_experts, eta, alpha=0.0, forgetting=forgetting)


RULES: dict[str, Callable[..., CompiledLearner | None]] = {
    "auto": lambda n_experts: None,
    "mlpoly": MLPoly,
    "mlprod": MLProd,
    "boa": BOA,
    "fixedshare": FixedShare,
    "hedge": _hedge,
    "adahedge": lambda n_experts: AdaHedge(n_experts),
}
_OPERA_NAMES = {"mlpol": "mlpoly", "ewa": "hedge", "fs": "fixedshare"}


def make_learner(
    owner: str, rule: Any, n_experts: int, options: dict[str, Any]
) -> tuple[str, CompiledLearner | None]:
    """The rule's name, and a learner that nobody else holds, or None for "auto"."""
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(rule, str):
        name = rule.lower().replace("_", "").replace("-", "")
        name = _OPERA_NAMES.get(name, name)
        if name not in RULES:
            refuse(owner, "rule", f"one of {', '.join(RULES)}, or a learner", rule)
        for option in options:
            takers = [
                n for n, make in RULES.items() if option in inspect.signature(make).parameters
            ]
            if name not in takers:
                refuse(owner, option, f"one of the rules {', '.join(takers)}", rule)
        return name, RULES[name](n_experts, **options)

    is_made = not isinstance(rule, type) and looks_like_a_learner(rule)
    if is_made and options:
        refuse(owner, ", ".join(options), "to be given to the learner itself", rule)
    made = rule(n_experts, **options) if callable(rule) and not is_made else rule
    fits = looks_like_a_learner(made) and not hasattr(made, "start_task")
    learner = adopt(copy_learner(made, {})) if fits else None
    if learner is None or learner.n_experts != n_experts:
        refuse(owner, "rule", f"a name, or a learner of {n_experts} experts", made)
    return type(made).__name__, learner
