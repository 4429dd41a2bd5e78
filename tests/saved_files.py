"""One small object of each saveable kind, and how to go on with it.

`python -m tests.saved_files` adds the files that the current format version lacks. It never
replaces one: released files must keep opening as they are.
"""

import json

import numpy as np

import hedgerow as hr
from hedgerow._format import VERSION
from tests.contract.case import all_cases
from tests.support import ROOT

FOLDER = ROOT / "tests" / "saved"


def losses(step, *shape):
    """Irregular values in [0, 1) that no library's random numbers can change."""
    return ((np.arange(np.prod(shape)) + 3.0) ** 2 * (step + 2) * 37 % 101 / 101).reshape(shape)


def advance(saved, step):
    """Play one more round, and return numbers that depend on all of the state."""
    match saved:
        case hr.Learner():
            paid = saved.update(losses(step, saved.n_experts + 1), [step % 3])
            return [paid, *saved.weights, *saved.regret, *saved.regret_bound(), *saved.parents]
        case hr.Lifelong() | hr.CoveredLifelong():
            if step % 3 == 2:
                saved.start_task()
            return [saved.update(losses(step, 4, 3)), *saved.representation_weights, *saved.regret]
        case hr.Cover():
            saved.observe(losses(step, 20))
            return [*saved.active, *saved.representatives]
        case hr.LifelongCover():
            saved.observe(losses(step, 4, 3))
            return [*saved.active]
        case hr.Covered():
            return [saved.update(losses(step, 20)), *saved.weights, *saved.regret]
        case hr.Aggregator():
            row, outcome = losses(step, 3), losses(step, 4)[3]
            return [saved.predict(row), saved.update(row, outcome), *saved.weights.values()]
    raise AssertionError(f"no way to advance a {type(saved).__name__}")


def with_standing(case):
    """With a prior, an expert that has retired, and a child in the place of another."""
    prior = {} if "prior" in case.lacks else {"prior": [1, 2, 3, 0, 5, 6]}
    learner = case.learner(**case.arguments(6) | prior)
    learner.update(losses(9, 6))
    learner.retire([4, 5])
    learner.branch([1], into=[4])
    return learner


def new_objects():
    plain = {case.name: case.make(3) for case in all_cases()}
    return (
        plain
        | {f"{case.name}-standing": with_standing(case) for case in all_cases()}
        | {
            "Lifelong": hr.Lifelong(4, 3),
            "Lifelong-AdaHedge": hr.Lifelong(4, 3, predictor_learner=hr.AdaHedge),
            "Lifelong-MLPoly": hr.Lifelong(4, 3, predictor_learner=hr.MLPoly),
            "Cover": hr.Cover(20, 0.7),
            "Covered": hr.Covered(hr.AdaHedge, 20, 0.7),
            "LifelongCover": hr.LifelongCover(4, 3, 0.7),
            "CoveredLifelong": hr.CoveredLifelong(hr.Lifelong(1, 1), 4, 3, 0.7),
            "Aggregator": hr.Aggregator(["a", "b", "c"]),
            "Aggregator-boa": hr.Aggregator(["a", "b", "c"], "boa", "pinball", quantile=0.9),
        }
    )


def going_on(saved):
    return [float(number) for step in (4, 5, 6) for number in advance(saved, step)]


if __name__ == "__main__":
    folder = FOLDER / f"v{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / "expected.json"
    expected = json.loads(record.read_text()) if record.exists() else {}
    for name, saved in new_objects().items():
        if name not in expected:
            for step in range(4):
                advance(saved, step)
            saved.save(folder / f"{name}.hedgerow")
            expected[name] = going_on(saved)
    lines = (f"{json.dumps(name)}: {json.dumps(numbers)}" for name, numbers in expected.items())
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")
