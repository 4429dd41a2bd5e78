"""Files of every released format version still open, and go on as they did then."""

import json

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


def test_every_saveable_class_has_a_file_of_the_current_version():
    saved = {type(hr.load(path)) for path in FILES if path.parent.name == f"v{VERSION}"}
    assert saved == set(map(exported_class, hr.__all__)) - {None, hr.Learner}
