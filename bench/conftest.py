"""Prints each comparison, ours beside its peers and targets, after a run of `pytest bench`."""

import pytest

from bench.race import Race, markdown


@pytest.fixture
def race(benchmark, request):
    runner = Race(benchmark)
    yield runner
    request.config.stash.setdefault(RESULTS, []).extend(runner.results)


RESULTS = pytest.StashKey[list]()


def pytest_terminal_summary(terminalreporter, config):
    if results := config.stash.get(RESULTS, []):
        terminalreporter.write_line("\n" + markdown(results))
