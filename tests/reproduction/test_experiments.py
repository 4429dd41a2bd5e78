"""Small seeded versions of the experiments."""

import pytest

import hedgerow as hr
from hedgerow.reproduction import EXPERIMENTS, reproduce, reproduce_each


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_no_claim_fails_but_the_erratum(name):
    finding = reproduce(name, quick=True)
    assert any(check.verdict == "holds" for check in finding.checks)
    for check in finding.checks:
        assert (check.verdict == "fails") == bool(check.erratum), check
    assert len(finding.figure().axes) == len(finding.panels) > 0


@pytest.mark.parametrize(
    ("name", "learner", "impostor"),
    [
        ("theorem-1", "BranchingHedge", lambda n: hr.Hedge(n, eta=5.0)),
        ("theorem-2", "BranchingHedge", hr.RestartHedge),
        ("luckiness", "Muscada", lambda scales: hr.Hedge(len(scales), 1e-5, loss_range=None)),
    ],
)
def test_a_worse_learner_fails_the_claim(monkeypatch, name, learner, impostor):
    monkeypatch.setattr(hr, learner, impostor)
    assert reproduce(name, quick=True).failed


def test_processes_change_no_finding():
    names = ["game-scale", "slide-bound"]
    alone, shared = (reproduce_each(names, quick=True, jobs=jobs) for jobs in (1, 2))
    assert [finding.checks for finding in alone] == [finding.checks for finding in shared]
