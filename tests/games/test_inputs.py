"""Every form of matrix gives the same game, and a bad one gets an error that names the place."""

import io
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import hedgerow as hr
from tests.games import zoo

PENALTIES = {"dive left": [0.58, 0.93], "dive right": [0.95, 0.70]}


def split_entries(matrix):
    """CSR with every entry stored twice, as halves, and its columns out of order."""
    m, n = matrix.shape
    values = np.tile(matrix[:, ::-1] / 2, 2).ravel()
    columns = np.tile(np.arange(n)[::-1], 2 * m)
    keep = values != 0
    starts = np.r_[0, np.cumsum(2 * np.count_nonzero(matrix, axis=1))]
    return sp.csr_array((values[keep], columns[keep], starts), shape=(m, n))


def unaligned(matrix):
    return np.frombuffer(b"\0" + matrix.tobytes(), offset=1).reshape(matrix.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "float32": lambda a: a.astype(np.float32),
    "float16": lambda a: a.astype(np.float16),
    "int8": lambda a: a.astype(np.int8),
    "big-endian": lambda a: a.astype(">f8"),
    "fractions": lambda a: [[Fraction(x) for x in row] for row in a],
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "backwards": lambda a: a[::-1].copy()[::-1],
    "window": lambda a: np.pad(a, 3, constant_values=np.nan)[3:-3, 3:-3],
    "unaligned": unaligned,
    "masked": np.ma.masked_invalid,
    "csr": sp.csr_array,
    "csc": sp.csc_matrix,
    "coo": lambda a: sp.coo_array(a.astype(int)),
    "repeated entries": split_entries,
    "pandas": pd.DataFrame,
    "nullable pandas": lambda a: pd.DataFrame(a).astype("Int64"),
    "polars": lambda a: pl.DataFrame(a, orient="row"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("maximize", [False, True])
def test_forms(rng, form, maximize):
    matrix = rng.integers(-50, 51, (90, 70)) * (rng.random((90, 70)) < 0.4) * 1.0
    s = hr.solve_game(FORMS[form](matrix), 1e-9, maximize=maximize)
    assert zoo.gap_of(-matrix if maximize else matrix, s.row, s.column) < 1e-9
    assert s.value == pytest.approx(s.row @ matrix @ s.column, abs=1e-12)


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_that_is_nearly_all_zeros(rng, order):
    sparse = zoo.on_graph(rng, zoo.path(300))[:, :-1]
    s = hr.solve_game(sparse.toarray(order))
    assert s.converged
    assert zoo.gap_of(sparse, s.row, s.column) == pytest.approx(s.gap, abs=1e-15)


def test_float32_is_certified_in_float64(rng):
    matrix = zoo.uniform(rng, 400, 400).astype(np.float32)
    s = hr.solve_game(matrix, 1e-11)
    assert zoo.gap_of(matrix.astype(float), s.row, s.column) < 1e-11


def test_inputs_are_not_changed(rng):
    dense = zoo.mostly_zero(rng, 90, 90)
    dense.flags.writeable = False
    sparse = split_entries(dense)
    before = sparse.data.copy(), sparse.indices.copy()
    assert hr.solve_game(sparse).value == pytest.approx(hr.solve_game(dense).value, abs=1e-6)
    np.testing.assert_array_equal(before, (sparse.data, sparse.indices))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(PENALTIES, index=["left", "right"]),
        pd.DataFrame({"kick": ["left", "right"], **PENALTIES}),
        pl.DataFrame({"kick": ["left", "right"], **PENALTIES}),
    ],
)
def test_labels(frame):
    s = hr.solve_game(frame, maximize=True)
    assert list(s.row_support) == ["right", "left"]
    assert s.row_support["left"] == pytest.approx(23 / 60)
    assert s.column_support == pytest.approx({"dive right": 35 / 60, "dive left": 25 / 60})


def with_entry(value, form=np.asarray, size=200):
    matrix = np.eye(size)
    matrix[size - 3, size - 1] = value
    return form(matrix)


@pytest.mark.parametrize("method", ["auto", "muscada"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csc_array, pd.DataFrame])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e301, -1e301])
@pytest.mark.parametrize("size", [5, 200])
def test_a_bad_entry_is_named(method, form, value, size):
    with pytest.raises(
        ValueError, match=re.escape(f"row {size - 3}, column {size - 1} is {value}")
    ):
        hr.solve_game(with_entry(value, form, size), method=method)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([], r"empty: its shape is \(0,\)"),
        (np.zeros((3, 0)), r"empty: its shape is \(3, 0\)"),
        (sp.csr_array((0, 4)), "empty"),
        (pd.DataFrame(), "empty"),
        (pl.DataFrame(), "empty"),
        (pl.LazyFrame({"x": [1]}), "collect"),
        ([1, 2], "two dimensions"),
        (np.zeros((2, 2, 2)), "two dimensions"),
        ("matrix.csv", "rows of numbers, received 'matrix.csv'"),
        ([[1, 2], [3, 4], [5]], "ragged: row 2 has length 1, but row 0 has 2"),
        ([[1, 2], [3, "4"]], "row 1, column 1 is '4'"),
        ([[1, None], [3, 4]], "row 0, column 1 is None"),
        ([[1, 2], [3j, 4]], "row 1, column 0 is 3j"),
        ([[1, 2], [3, 10**400]], "row 1, column 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "row 1, column 0 is nan"),
        (sp.csr_array([[1j]]), "real numbers"),
        (sp.coo_array((10**9, 10**9)), "20,000,000 strategies"),
        (sp.csr_array(([1.0], [999], [0] + [1] * 100), shape=(100, 100)), "indices"),
        (pd.DataFrame({"x": [1, None]}, index=["a", "b"], dtype="Int64"), "row 'b', column 'x'"),
        (pl.DataFrame({"name": ["a", "b"], "x": [1, None]}), "row 'b', column 'x'"),
        (pl.DataFrame({"x": [1], "note": ["a"]}), "column 'note' has type String"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(ValueError, match=message):
        hr.solve_game(matrix)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tol": -1}, "tol needs"),
        ({"tol": np.nan}, "tol needs"),
        ({"method": "lp"}, "method needs 'auto' or 'muscada'"),
        ({"maximize": "yes"}, "maximize needs"),
        ({"time_limit": 0}, "time_limit needs"),
        ({"max_iterations": 0}, "max_iterations needs"),
        ({"progress": "on"}, "progress needs"),
        ({"hints": False}, "needs method='muscada'"),
        ({"method": "muscada", "scales": "all"}, "scales needs"),
        ({"start": [1, 0, 0]}, "start needs a GameSolution or a pair"),
        ({"start": ([1, 0], [1, 0, 0])}, r"column player's start needs the shape \(2,\)"),
        ({"start": ([1, -1], [1, 0])}, "weight on row 1"),
        ({"start": ([0, 0], [1, 0])}, "a weight above 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        hr.solve_game(np.eye(2), **arguments)


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
def test_frames_read_from_files_keep_payoffs_and_labels_apart(read_csv):
    saved_index = read_csv(io.StringIO(",a,b\n0,3,-1\n1,-2,1\n"))
    assert hr.solve_game(saved_index).value == pytest.approx(1 / 7)
    mistyped = read_csv(io.StringIO("a,b,c\n3,-1,0\n2O,1,0\n1,2,0\n"))
    with pytest.raises(ValueError, match="row 1, column 'a' is '2O'"):
        hr.solve_game(mistyped)


@pytest.mark.parametrize("cell", [[2], np.ones(2)])
def test_a_sequence_in_a_cell_is_named(cell):
    with pytest.raises(ValueError, match="row 0, column 1 is"):
        hr.solve_game([[1, cell], [1, 0]])
