import numpy as np
import pytest

from hedgerow.tables import read_table

VALUES = [[0.5, 1.25], [2.0, -3.5], [0.125, 4.0]]
CLEAN = "date,a,b\n2024-01-01,0.5,1.25\n2024-01-02,2,-3.5\n2024-01-03,0.125,4\n"


def read(tmp_path, text, **options):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    table = read_table(tmp_path / "t.csv", **options)
    columns = [i for i in range(len(table.names)) if i not in table.label_columns()]
    return [table.names[i] for i in columns], table.numbers(columns).tolist()


SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "european": CLEAN.replace(",", ";").replace(".", ",").replace("2024-01-0", "01.01.202"),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "title": "Losses by model\n\n" + CLEAN,
    "padded title": "Losses,,\n,,\n" + CLEAN,
    "totals": CLEAN + "Total,2.625,1.75\n",
    "means": CLEAN + "Average,0.875,0.583\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "minus sign": CLEAN.replace("-3", "\N{MINUS SIGN}3"),
    "pandas index": CLEAN.replace("date", "").replace("2024-01-0", ""),
    "counter": CLEAN.replace("date", "Round").replace("2024-01-0", ""),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_result(tmp_path, text):
    assert read(tmp_path, text) == (["a", "b"], VALUES)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_numpys_files_have_no_header(tmp_path, separator):
    np.savetxt(tmp_path / "plain", VALUES, delimiter=separator)
    assert read(tmp_path, (tmp_path / "plain").read_bytes()) == (["0", "1"], VALUES)


def test_one_column_and_one_row(tmp_path):
    assert read(tmp_path, "my loss\n1\n2\n") == (["my loss"], [[1], [2]])
    assert read(tmp_path, "1,2,3") == (["0", "1", "2"], [[1, 2, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        (",,\n,,\n", "no data"),
        ("a,b\n", "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + "x,1\n", "line 5: 2 cells, where other rows have 3"),
        (CLEAN + "x,1,2,3\n", "line 5: 4 cells"),
        (CLEAN.replace("-3.5", ""), "line 3, column 'b': the cell is empty"),
        (CLEAN.replace("-3.5", "oops"), "line 3, column 'b': 'oops' is not a number"),
        ("a;b\n1,200;1\n3,400;2\n", "'1,200' is not a number.*--decimal"),
        ("a;b\n1,5;0.25\n3;2\n", "'1,5' is not a number"),
        ("a,b\n5%,1\n7%,2\n", "'5%' is not a number"),
        ("a,10\n1,2\n3,4\n", "--header or --no-header"),
        ("0,1,2\n.5,.5,.5\n", "--header or --no-header"),
    ],
)
def test_a_bad_table_gets_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "rows",
    [
        '"1,234.5","2,000"\n"1,000,000",3',
        "1.234,5;2.000\n1.000.000;3",
        "1 234,5;2\u00a0000\n1 000 000;3",
        "1'234.5;2'000\n1'000'000;3",
    ],
)
def test_thousands_separators_are_read_where_the_file_proves_them(tmp_path, rows):
    header = "a;b\n" if ";" in rows else "a,b\n"
    assert read(tmp_path, header + rows)[1] == [[1234.5, 2000], [1e6, 3]]


def test_options_settle_what_is_ambiguous(tmp_path):
    assert read(tmp_path, "a;b\n1,200;1\n", decimal=",")[1] == [[1.2, 1]]
    assert read(tmp_path, "a,10\n1,2\n", header=True) == (["a", "10"], [[1, 2]])


def test_gaps_and_names(tmp_path):
    (tmp_path / "t.csv").write_text("Y,x\n1,NA\n2,\n3,4\n")
    table = read_table(tmp_path / "t.csv")
    np.testing.assert_equal(table.numbers([1], allow_missing=True), [[np.nan], [np.nan], [4]])
    assert table.text(table.find("y")) == ["1", "2", "3"]
    with pytest.raises(ValueError, match="no column 'z'; its columns are Y, x"):
        table.find("z")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as sparse_file:
        sparse_file.truncate(3 * 10**9)
    with pytest.raises(ValueError, match=r"convert it to \.npy"):
        read_table(tmp_path / "t.csv")
