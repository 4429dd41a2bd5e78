"""In any order of calls, refusals, reads and reloads leave no trace."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import hedgerow as hr
from tests.support import run_python, snapshot

seeds = st.integers(0, 2**32).map(np.random.default_rng)


class History(RuleBasedStateMachine):
    """`calm` sees only the good calls; `busy` sees everything."""

    def __init__(self, case):
        super().__init__()
        self.calm, self.busy = case.make(2), case.make(2)

    @rule(rng=seeds, children=st.integers(0, 9), coarse=st.booleans())
    def update(self, rng, children, coarse):
        parents = rng.integers(self.calm.n_experts, size=children)
        losses = rng.random(self.calm.n_experts + children).round(0 if coarse else 15)
        assert self.calm.update(losses, parents) == self.busy.update(losses, parents)

    @rule(rng=seeds, children=st.integers(0, 9))
    def branch(self, rng, children):
        parents = rng.integers(self.calm.n_experts, size=children)
        assert self.calm.branch(parents).tolist() == self.busy.branch(parents).tolist()

    @rule(rng=seeds, rounds=st.integers(0, 5))
    def replay(self, rng, rounds):
        losses = rng.random((rounds, self.calm.n_experts))
        assert self.calm.replay(losses).tolist() == self.busy.replay(losses).tolist()

    @rule(rng=seeds, children=st.integers(0, 30), in_replay=st.booleans())
    def refuse(self, rng, children, in_replay):
        losses = rng.random((5, self.busy.n_experts + children * (not in_replay)))
        losses[-1, rng.integers(losses.shape[1])] = np.nan
        with pytest.raises(ValueError, match="is nan"):
            self.busy.replay(losses) if in_replay else self.busy.update(losses[-1], [0] * children)

    @rule()
    def reload(self):
        with tempfile.TemporaryDirectory() as folder:
            self.busy.save(Path(folder, "saved"))
            self.busy = hr.load(Path(folder, "saved"))

    @rule()
    def read(self):
        assert self.busy.weights.sum() == pytest.approx(1, abs=1e-12)
        assert np.all(self.busy.regret <= self.busy.regret_bound() + 1e-12)

    @invariant()
    def same_state(self):
        assert snapshot(self.busy) == snapshot(self.calm)


def test_any_history(case):
    quick = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(lambda: History(case), settings=quick)


@pytest.mark.memory
def test_running_out_of_memory_changes_nothing():
    code = """
        import resource, sys, numpy as np
        from tests.contract.case import all_cases
        from tests.support import snapshot
        if sys.platform != "linux":
            sys.exit(0)
        parents, losses = np.zeros(10**7, dtype=int), np.broadcast_to(0.5, 10**7 + 3)
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        for case in all_cases():
            learner, twin = case.make(3), case.make(3)
            learner.update([0, 0.5, 1]), twin.update([0, 0.5, 1])
            for spare in (50e6, 100e6, 150e6):
                used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + int(spare), hard))
                try:
                    learner.update(losses, parents)
                except MemoryError:
                    pass
                resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
                assert snapshot(learner) == snapshot(twin), case.name
                assert learner.update([1, 0, 0.5]) == twin.update([1, 0, 0.5]), case.name
    """
    run_python(code)
