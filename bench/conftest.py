"""Prints each comparison, ours beside its peers and targets, after a run of `pytest bench`."""

import pytest

from bench.race import Race, markdown


@pytest.fixture
def race(benchmark, request):
    runner = Race(benchmark)
    yield runner
    request.config.stash.setdefault(RESULTS, []).extend(runner.results)


RESULTS = pytest.StashKey[list]()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # Our tables say more than the plugin's, which would bury them. --benchmark-json still works.
    config.option.benchmark_quiet = True


def pytest_terminal_summary(terminalreporter, config):
    if results := config.stash.get(RESULTS, []):
        terminalreporter.write_line("\n" + markdown(results))
