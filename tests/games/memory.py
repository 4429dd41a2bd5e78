from tests.support import run_python


def extra_copies(n, dtype):
    """How far a solve of a random n x n game to 1e-4 raises peak memory, in matrices. For Linux."""
    code = f"""
        import numpy as np, hedgerow as hr
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        hr.solve_game(np.eye(2))
        matrix = np.random.default_rng(0).random(({n}, {n}), dtype="{dtype}")
        matrix *= 2
        matrix -= 1
        before = peak()
        assert hr.solve_game(matrix, 1e-4).converged
        print((peak() - before) / matrix.nbytes)
        """
    return float(run_python(code))
