import copy
import json
import pickle
import struct
import zlib

import numpy as np
import pytest

import hedgerow as hr
from hedgerow import _format
from tests.contract.case import all_cases
from tests.support import play, random_rounds, run_python, snapshot


@pytest.fixture
def saved(tmp_path, rng):
    learner = hr.BranchingHedge(3)
    play(learner, random_rounds(rng, 3, 6))
    learner.save(tmp_path / "run.hedgerow")
    return tmp_path / "run.hedgerow"


def assert_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot load .*{path.name}: .*{message}"):
        hr.load(path)


def test_every_truncation_and_a_flip_in_every_byte_is_refused(saved):
    whole = saved.read_bytes()
    for place in range(len(whole)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        assert_refused(saved, flipped, "(damaged|not a file saved)")
        assert_refused(saved, whole[:place], "(damaged|not a file saved)")
    assert_refused(saved, whole + b"\0", "damaged")


def forged(header, version=1, header_bytes=None):
    """A file with no arrays and valid checksums."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    preamble = b"\x89hedgerow\r\n\x1a" + struct.pack("<IQ", version, header_bytes or len(text))
    return b"".join(part + struct.pack("<I", zlib.crc32(part)) for part in (preamble, text, b""))


FORGERIES = [
    (forged({}, version=99), "format version 99.*upgrade"),
    (forged({}, header_bytes=2**60), "header is too large"),
    (forged({"arrays": [["totals", "<f8", [2**40]]]}), "should have"),
    (forged({"arrays": [["totals", "|O", [1]]]}), "makes no sense"),
    (forged({"arrays": [["totals", "<f8", [-1, -1]]]}), "makes no sense"),
    (forged(b"[" * 100_000), "makes no sense"),
    (forged([]), "makes no sense"),
    (forged({"arrays": [], "class": "load"}), "does not have"),
    (forged({"arrays": [], "class": "Learner"}), "does not have"),
    (forged({"arrays": [], "class": "Hedge", "settings": {"n_experts": 2e9}}), "damaged"),
    (pickle.dumps([1, 2, 3]), "not a file saved by hedgerow"),
]


@pytest.mark.parametrize(("content", "message"), FORGERIES, ids=range(len(FORGERIES)))
def test_a_forged_file_is_refused(saved, content, message):
    assert_refused(saved, content, message)


@pytest.mark.memory
def test_forged_files_are_refused_under_a_memory_cap(tmp_path):
    for number, (content, _) in enumerate(FORGERIES):
        (tmp_path / str(number)).write_bytes(content)
    code = f"""
        import pathlib, resource, hedgerow as hr
        hr.Hedge(1)
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))
        for path in pathlib.Path({str(tmp_path)!r}).iterdir():
            try:
                hr.load(path)
            except ValueError:
                print("refused")
    """
    assert run_python(code, OMP_NUM_THREADS="1").split() == ["refused"] * len(FORGERIES)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_nonsense_behind_good_checksums_is_refused_or_harmless(case, rng, tmp_path):
    learner = case.make(3)
    play(learner, random_rounds(rng, 3, 5, branching=0.6))
    settings, arrays = learner._export()
    odd = {"f": [np.nan, np.inf, -np.inf, -1, 0, 1e308], "i": [-1, 0, 1, 50, 2**31 - 1]}
    refused = 0
    for name, array in arrays.items():
        for value in odd[array.dtype.kind] if array.size else []:
            changed = array.copy()
            changed.flat[rng.integers(array.size)] = value
            header = {"class": case.learner.__name__, "settings": settings, "notes": {}}
            with (tmp_path / "odd").open("wb") as file:
                _format.write(file, header, {**arrays, name: changed})
            try:
                loaded = hr.load(tmp_path / "odd")
                size = loaded.n_experts
                assert np.all(loaded.top(2)[0] < size)
                assert 0 <= loaded.sample(rng=0) < size
                loaded.update(rng.random(size + 1), [0])
            except (ValueError, RuntimeError):
                refused += 1
    assert refused


def test_a_failed_write_leaves_the_old_file_and_no_litter(saved):
    before = saved.read_bytes()
    code = f"""
        import resource, hedgerow as hr
        learner = hr.Hedge(100_000)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))  # As a full disk would.
        try:
            learner.save({str(saved)!r})
        except OSError as error:
            print(error.filename)
    """
    assert run_python(code) == str(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_process_ended_while_saving_leaves_the_old_file(saved):
    before = snapshot(hr.load(saved))
    code = f"""
        import resource, signal, hedgerow as hr
        learner = hr.Hedge(100_000)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Ends the process in the middle of a write.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
        learner.save({str(saved)!r})
    """
    with pytest.raises(AssertionError):
        run_python(code)
    assert [path.stat().st_size for path in saved.parent.glob("*.partial")] == [400_000]
    assert snapshot(hr.load(saved)) == before


def test_saving_keeps_links_and_permissions(saved):
    link = saved.with_name("link")
    link.symlink_to(saved)
    saved.chmod(0o600)
    hr.Hedge(7).save(link)
    assert link.is_symlink()
    assert (hr.load(saved).n_experts, saved.stat().st_mode & 0o777) == (7, 0o600)


def test_a_bad_destination_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.file'"):
        hr.Hedge(2).save(tmp_path / "absent" / "file")
    with pytest.raises(ValueError, match="not a regular file"):
        hr.Hedge(2).save(tmp_path)


class Labelled(hr.Hedge):
    def __init__(self, labels):
        super().__init__(len(labels))
        self.labels = labels


def test_a_users_subclass_copies_whole_but_does_not_save(tmp_path):
    learner = Labelled(["a", "b"])
    learner.update([0, 1])
    twin = copy.deepcopy(learner)
    assert (type(twin), twin.labels, snapshot(twin)) == (Labelled, ["a", "b"], snapshot(learner))
    with pytest.raises(TypeError, match="use pickle"):
        learner.save(tmp_path / "file")
