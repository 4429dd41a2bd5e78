"""Runs mypy's stubtest on the core's stubs, less what is true of every pybind11 class."""

import re
import subprocess
import sys

PYBIND11_NOISE = re.compile(
    r"metaclass differs"
    r"|__init__ is inconsistent, stub does not have \*"
    r"|\.(__index__|__int__|__members__|name|value) is not present in stub"
)

command = [sys.executable, "-m", "mypy.stubtest", "--concise", "hedgerow._core", "hedgerow._cpu"]
done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
problems = [line for line in done.stdout.splitlines() if not PYBIND11_NOISE.search(line)]
sys.exit("\n".join(problems) if done.returncode and problems else 0)
