import os
import subprocess
import sys

import pytest

import hedgerow as hr
from tests.support import ROOT, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

THREADS_STARTED = """
import os, threading, numpy as np, hedgerow as hr
# The thread sanitizer adds a thread of its own along with the first.
threading.Thread(target=threading.Event().wait, daemon=True).start()
{}
learner, losses = hr.Hedge(10**6), np.zeros(10**6)
hr.set_threads({})
before = len(os.listdir("/proc/self/task"))
learner.update(losses)
print(hr.build_info()["threads"], len(os.listdir("/proc/self/task")) - before)
"""


@linux_only
def test_threads_obey_the_call_the_environment_and_the_affinity():
    pin = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert run_python(THREADS_STARTED.format("", None), OMP_NUM_THREADS="1") == "1 0"
    assert run_python(THREADS_STARTED.format(pin, None), OMP_NUM_THREADS="8") == "1 0"
    assert run_python(THREADS_STARTED.format("", 3), OMP_NUM_THREADS="1") == "3 2"
    cpus = len(os.sched_getaffinity(0))
    assert run_python(THREADS_STARTED.format("", None), OMP_NUM_THREADS="").startswith(f"{cpus} ")


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", 10**6])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(ValueError, match="set_threads: count needs"):
        hr.set_threads(count)


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(AssertionError, match="HEDGEROW_SIMD is 'mmx'"):
        run_python("from hedgerow import Hedge", HEDGEROW_SIMD="mmx")


@pytest.mark.parametrize("simd", hr.build_info()["available_simd"][:-1])
def test_the_arithmetic_on_a_lower_instruction_set(simd):
    if "HEDGEROW_SIMD" in os.environ:
        pytest.skip("an instruction set was asked for")
    parts = ["test_numerics.py", "contract/test_results.py", "contract/test_inputs.py", "learners"]
    parts += ["*lifelong*", "*games*", "*forecasting*"]
    paths = [str(path) for part in parts for path in (ROOT / "tests").glob(part)]
    assert len(paths) >= len(parts)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *paths],
        env={**os.environ, "HEDGEROW_SIMD": simd},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:]


def test_the_learners_load_only_numpy():
    code = """
        import sys
        before = set(sys.modules)
        from hedgerow import BranchingHedge, Lifelong, Muscada, load
        loaded = {name.split(".")[0] for name in set(sys.modules) - before}
        print(*sorted(name for name in loaded - sys.stdlib_module_names if name[0] != "_"))
    """
    assert set(run_python(code).split()) - {"cython_runtime"} == {"hedgerow", "numpy"}


def test_every_export_exists():
    assert all(getattr(hr, name).__doc__ for name in hr.__all__)
    with pytest.raises(AttributeError, match="Hedgehog"):
        _ = hr.Hedgehog
