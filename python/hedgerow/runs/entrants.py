"""The learners of a comparison: their names, and a fresh one of each for each seed."""

import copy
import random
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow._checks import refuse
from hedgerow._guests import looks_like_a_learner, stated_settings
from hedgerow._ownership import is_ours


def named(learners: Any) -> dict[str, Any]:
    """By the names given, or by class and whichever settings tell two of a class apart."""
    if isinstance(learners, Mapping):
        by_name = {str(name): learner for name, learner in learners.items()}
    else:
        listed = learners if isinstance(learners, list | tuple) else [learners]
        by_name = dict(zip(_labels([fresh(each, 0) for each in listed]), listed, strict=True))
    if not by_name:
        refuse("compare", "learners", "at least one learner", learners)
    return by_name


def fresh(entrant: Any, seed: int) -> Any:
    """What a function makes of the seed, or else a copy whose random generators are seeded anew."""
    if callable(entrant) and not isinstance(entrant, type) and not looks_like_a_learner(entrant):
        return entrant(seed)
    copies: dict[int, Any] = {}
    learner = copy.deepcopy(entrant, copies)
    for part in list(copies.values()):
        _reseed(part, seed)
    return learner


def _reseed(part: Any, seed: int) -> None:
    """From its own next draw too, so that it follows neither the environment nor its neighbours."""

    def mixed(draw: Any) -> int:
        return int(np.random.SeedSequence([seed, int(draw), 1]).generate_state(1, np.uint64)[0])

    if isinstance(part, np.random.BitGenerator):
        state = type(part)(mixed(part.random_raw())).__getstate__()  # With what `spawn` goes by.
        part.__setstate__(state)  # type: ignore[attr-defined]
    elif isinstance(part, np.random.RandomState):
        part.seed(mixed(part.randint(2**31)) % 2**32)
    elif isinstance(part, random.Random):
        part.seed(mixed(part.getrandbits(64)))
    elif type(part).__name__ == "Generator" and hasattr(part, "manual_seed"):  # PyTorch's.
        part.manual_seed(mixed(part.initial_seed()))


def _short(value: Any) -> str:
    return f"{getattr(value, '__name__', value)!s:.40}"


def _start_of(learner: Any) -> dict[str, str]:
    """Priors and scales are no settings, but show in the first weights."""
    if not is_ours(learner) or not hasattr(learner, "retire") or np.ptp(learner.weights) == 0:
        return {}
    shown = ", ".join(f"{weight:.2g}" for weight in learner.weights[:3])
    return {"start": f"[{shown}{', ...' * (learner.n_experts > 3)}]"}


def _labels(learners: list[Any]) -> list[str]:
    classes = [type(learner).__name__ for learner in learners]
    settings = [stated_settings(each) | _start_of(each) for each in learners]
    labels, seen = [], Counter[str]()
    for name, own in zip(classes, settings, strict=True):
        peers = [other for peer, other in zip(classes, settings, strict=True) if peer == name]
        telling = [
            f"{key}={value:g}" if isinstance(value, float) else f"{key}={_short(value)}"
            for key, value in own.items()
            if value is not None and any(repr(other.get(key)) != repr(value) for other in peers)
        ]
        label = f"{name}({', '.join(telling)})" if telling else name
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return labels
