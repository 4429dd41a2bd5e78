"""Every learner can be interrupted, shared between threads, and forked."""

import multiprocessing
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from tests.support import snapshot


def test_ctrl_c_keeps_the_whole_rounds_done(case, rng):
    row = rng.random(40_003)
    # Long enough to outlast the first poll, however fast the learner is.
    for rounds in (100 * 3**k for k in range(8)):
        learner = case.make(len(row))

        def interrupt(done):
            if done:
                signal.raise_signal(signal.SIGINT)

        try:
            learner.replay(np.broadcast_to(row, (rounds, len(row))), progress=interrupt)
        except KeyboardInterrupt:
            break
    assert 0 < learner.rounds < rounds
    twin = case.make(len(row))
    twin.replay(np.broadcast_to(row, (learner.rounds, len(row))))
    assert snapshot(learner) == snapshot(twin)


def test_a_signal_stops_an_endless_replay(case):
    learner = case.make(1_000_000 // 4)
    endless = np.broadcast_to(np.linspace(0, 1, learner.n_experts), (10**6, learner.n_experts))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            learner.replay(endless)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert learner.rounds < len(endless)


def test_two_threads_cannot_corrupt_it(case, rng):
    losses = rng.random(40_003)
    shared, alone = case.make(len(losses)), case.make(len(losses))

    def work(_):
        for _ in range(4):
            shared.update(losses)
            assert shared.weights.sum() == pytest.approx(1)
            time.sleep(0)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    for _ in range(12):
        alone.update(losses)
    assert snapshot(shared) == snapshot(alone)


# Other libraries' threads, left by other tests, make Python warn about any fork.
@pytest.mark.filterwarnings("ignore:.*fork")
def test_works_in_a_forked_child(case, rng):
    hr.set_threads(2)
    losses = rng.random(40_003)
    learner = case.make(len(losses))
    learner.update(losses)
    context = multiprocessing.get_context("fork")
    paid = context.Value("d", np.nan)

    def in_child():
        paid.value = learner.update(losses)
        sys.exit(0)

    child = context.Process(target=in_child, daemon=True)
    child.start()
    child.join(300)
    assert child.exitcode == 0
    assert_allclose(paid.value, learner.update(losses), rtol=0)
