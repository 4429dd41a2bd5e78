"""Files of every released format version still open, and go on as they did then."""

import json
import pickle

import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow._format import VERSION
from hedgerow.storage import exported_class
from tests.saved_files import FOLDER, going_on

FILES = sorted(FOLDER.glob("*/*.hedgerow"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_goes_on_as_recorded(path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    assert_allclose(going_on(hr.load(path)), expected, rtol=1e-9, atol=1e-12)


def test_pickles_of_version_1_go_on_as_recorded():
    # Written by 0.1.0: what only pickle can hold, and the classes that have moved since.
    saved = pickle.loads((FOLDER / "v1" / "pickled.pickle").read_bytes())
    assert len(saved) == 6
    for learner, expected in saved:
        assert_allclose(going_on(learner), expected, rtol=1e-9, atol=1e-12)


def test_every_saveable_class_has_a_file_of_the_current_version():
    saved = {type(hr.load(path)) for path in FILES if path.parent.name == f"v{VERSION}"}
    assert saved == set(map(exported_class, hr.__all__)) - {None}
