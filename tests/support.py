"""Helpers for tests of any part."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent


def worked_vectors(name):
    return json.loads((ROOT / "tests" / "vectors" / f"{name}.json").read_text())


def random_rounds(rng, n_experts, rounds, branching=0.3):
    """A list of (losses, parents), with a few children in some of the rounds."""
    stream = []
    for _ in range(rounds):
        parents = rng.integers(n_experts, size=rng.integers(1, 5) * (rng.random() < branching))
        n_experts += len(parents)
        stream.append((rng.random(n_experts), parents))
    return stream


def play(learner, stream):
    return [learner.update(losses, parents) for losses, parents in stream]


def snapshot(saveable):
    """Every bit of the state, in a form that == compares."""
    settings, arrays = saveable._export()
    return json.dumps(settings), {name: np.asarray(a).tobytes() for name, a in arrays.items()}


def run_python(code, **environment):
    """Run `code` in a new interpreter, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **environment},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
