"""One table, saved in many ways, is read the same or refused with the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bench
from tests.data.samples import CLASSES, IDS, WORDS, A, B, N, assert_reads, frame, refusal

PLAIN = frame(A, "a")
FULL = frame(A, "a", IDS).assign(label=WORDS)


@pytest.fixture
def written(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


DIALECTS = {
    "commas": {},
    "semicolons": {"sep": ";"},
    "decimal commas": {"sep": ";", "decimal": ","},
    "quoted decimal commas": {"decimal": ","},
    "tabs": {"sep": "\t"},
    "tabs and decimal commas": {"sep": "\t", "decimal": ","},
    "bars": {"sep": "|"},
    "all quoted": {"quoting": 1},
    "exponents": {"float_format": "%.18E"},
    "index": {"index": True},
}
HABITS = {
    "clean": lambda text, sep: text,
    "byte-order mark and CRLF": lambda text, sep: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text, sep: text.replace("\n", "\r"),
    "empty rows": lambda text, sep: "\n" + text.replace("\n", "\n\n", 3) + " \n\n",
    "rows of separators": lambda text, sep: text.replace("\n", f"\n{sep * 3}\n", 2) + sep * 3,
    "title": lambda text, sep: "Measurements, spring 2024\n\n" + text,
    "padded titles": lambda text, sep: f"Report{sep * 3}\nYear{sep}2024{sep * 2}\n" + text,
    "comment": lambda text, sep: "# made by a script; do not edit\n" + text,
    "separator line": lambda text, sep: f"sep={sep}\n" + text,
    "trailing separators": lambda text, sep: text.replace("\n", sep + "\n"),
    "margin": lambda text, sep: "".join(sep + line for line in text.splitlines(True)),
    "spaces": lambda text, sep: text.replace(sep, sep + " ") if '"' not in text else text,
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("kind", ["ids and labels", "header", "bare"])
def test_every_way_of_saving_gives_the_same_data(written, kind, habit):
    table, labels, ids = (FULL, CLASSES, IDS) if kind == "ids and labels" else (PLAIN, None, None)
    clean = bench.load({"TABLE": table}).digest
    for dialect, options in DIALECTS.items():
        text = table.to_csv(**{"index": False, "header": kind != "bare"} | options)
        data = bench.load(written(HABITS[habit](text, options.get("sep", ",")), "TABLE.CSV"))
        assert data.digest == clean, dialect
        assert_reads(data.train, [A], labels, ids)


@given(arrays(float, (4, 3), elements=st.floats(-1e300, 1e300)), st.sampled_from([(",", "."), (";", ",")]))
def test_any_numbers_come_back_to_the_last_bit(tmp_path_factory, values, marks):
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    frame(values, "v").to_csv(path, index=False, sep=marks[0], decimal=marks[1])
    data = bench.load(path, decimal="point" if marks[1] == "." else "comma")
    assert_reads(data.train, [values], None)


@pytest.mark.parametrize(
    "options", [{}, {"header": "a b c d"}, {"delimiter": ",", "header": "a,b,c,d"}, {"fmt": "%10.4f"}]
)
def test_numpys_text_files_are_read(tmp_path, options):
    np.savetxt(tmp_path / "table.txt", A, **options)
    assert_reads(bench.load(tmp_path / "table.txt").train, [A], None)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("values", [A, A[:, :1], (B * 100).astype(int)], ids=["floats", "one", "integers"])
def test_pandas_numbered_header_is_no_sample(written, values, index):
    assert_reads(bench.load(written(pd.DataFrame(values).to_csv(index=index))).train, [values], None)


def test_row_names_without_a_header_cell_are_ids(written):
    text = PLAIN.set_axis(IDS).to_csv(index_label=False)
    assert_reads(bench.load(written(text)).train, [A], None, IDS)


def test_a_first_id_that_sounds_like_a_column_name_is_no_header(written):
    ids = [f"id_{row}" for row in range(N)]
    assert_reads(
        bench.load(written(frame(A, "a", ids).to_csv(index=False, header=False))).train, [A], None, ids
    )


def test_a_users_numbers_from_one_stay_the_ids(written):
    ids = [str(row + 1) for row in range(N)]
    for name in ("sample", None):
        assert bench.load(written(PLAIN.set_axis(ids).to_csv(index_label=name))).train.ids == ids


def test_labels_that_look_the_same_are_one_class(written):
    text = FULL.to_csv(index=False).replace("bee", "b\u00e9e").replace("\u00e9", "e\u0301", 1)
    assert_reads(bench.load(written(text.replace("red fox", "red\u00a0fox ", 1))).train, [A], CLASSES, IDS)


def test_a_very_wide_table_is_read(written):
    values = np.random.default_rng(0).random((3, 8000))
    assert_reads(bench.load(written(frame(values, "v").to_csv(index=False))).train, [values], None)


def test_ids_stay_as_typed_far_below_a_first_one_that_is_text(written):
    ids = ["s1", *(f"{row:06}" for row in range(3000))]
    text = pd.DataFrame(np.eye(len(ids), 300, dtype=int), ids).add_prefix("v").to_csv(index_label="id")
    assert bench.load(written(text)).train.ids == ids


def test_ids_stay_as_typed(written):
    ids = ["007", "7", "NA", "=1+1", *IDS[4:]]
    assert bench.load(written(frame(A, "a", ids).to_csv(index=False))).train.ids == ids


@pytest.mark.parametrize("name", ["ID", "sample_id", "Patient ID", "customerId", "name", "index"])
def test_numeric_ids_under_usual_names_are_no_feature(written, name):
    ids = [str(1000 + 7 * row) for row in range(N)]
    text = frame(A, "a", ids).rename(columns={"id": name}).to_csv(index=False)
    assert_reads(bench.load(written(text)).train, [A], None, ids)


def test_measurements_whose_names_sound_like_ids_or_labels_stay(written):
    table = pd.DataFrame(np.hstack([A, CLASSES[:, None]]), columns=["index", "lipid", "target", "x", "y"])
    assert_reads(bench.load(written(table.to_csv(index=False))).train, [table.to_numpy()], None)


def test_a_column_of_classes_is_named_by_the_user_or_left_out(written):
    path = written(PLAIN.assign(species=WORDS).to_csv(index=False))
    assert "--labels 'species'" in refusal(path)
    assert_reads(bench.load(path, labels="Species").train, [A])
    assert "did you mean species" in refusal(path, labels="specie")
    assert_reads(bench.load(written(PLAIN.assign(label=CLASSES).to_csv()), labels="none").train, [A], None)
    assert_reads(
        bench.load(written(PLAIN.assign(k=WORDS).to_csv(header=False, index=False)), labels="5").train, [A]
    )


def test_losses_as_accounts_write_them_and_full_width_digits_are_numbers(written):
    path = written("a,b,c\n(1.50),2.5-,\uff11\uff0e\uff15\n(3.25),4.75,2\n")
    assert_reads(bench.load(path, encode="auto").train, [[[-1.5, -2.5, 1.5], [-3.25, 4.75, 2]]], None)


def test_marks_within_cells_do_not_separate_a_table_of_commas(written):
    text = PLAIN.assign(tags="old|red;small").to_csv(index=False)
    assert_reads(bench.load(written(text), drop="tags").train, [A], None)


def test_rows_that_describe_the_columns_are_titles(written):
    text = "#Patient,First,Second,Third,Fourth,Kind\n#STRING,NUMBER,NUMBER,NUMBER,NUMBER,STRING\n"
    assert_reads(bench.load(written(text + FULL.to_csv(index=False))).train, [A], CLASSES, IDS)


def test_a_row_of_gaps_keeps_its_place_among_empty_rows(written):
    data = bench.load(written("a,b\n1.5,2\n\nNA,NA\n3.5,4\n"), fill="median", scaling="none")
    assert np.asarray(data.train.views[0]).tolist() == [[1.5, 2], [2.5, 3], [3.5, 4]]


def test_grouped_thousands_truths_and_typeset_minus_signs_are_numbers(written):
    path = written("a;b;c\n1.234,5;TRUE;\u22122\n1 000,25;false;3\n")
    assert_reads(bench.load(path).train, [[[1234.5, 1, -2], [1000.25, 0, 3]]], None)


@pytest.mark.parametrize(
    ("text", "flag", "answers"),
    [
        ("a;b\n1.234;2\n5;6\n", "decimal", {"point": [[1.234, 2], [5, 6]], "comma": [[1234, 2], [5, 6]]}),
        ('a,b\n"1,234",2\n5,6\n', "decimal", {"point": [[1234, 2], [5, 6]], "comma": [[1.234, 2], [5, 6]]}),
        ("1,05\n2,5\n", "decimal", {"point": [[1, 5], [2, 5]], "comma": [[1.05], [2.5]]}),
        ("0,1\n5,3\n4,4\n", "header", {"yes": [[5, 3], [4, 4]], "no": [[0, 1], [5, 3], [4, 4]]}),
        ("400,410,420\n.1,.2,.3\n.4,.5,.6\n", "header", {"yes": [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]}),
    ],
)
def test_two_readings_get_a_question_and_its_flag_settles_it(written, text, flag, answers):
    assert f"--{flag}" in refusal(written(text))
    for answer, expected in answers.items():
        assert_reads(bench.load(written(text), **{flag: answer}).train, [expected], None)


@pytest.mark.parametrize("row", [0, 1, N - 1])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("cell", ["oops", "", "NaN", "N/A", "inf", "1e999", "12%", "1,5", "#DIV/0!"])
def test_a_bad_cell_is_refused_with_its_row_and_column(written, cell, header, row):
    table = PLAIN.astype(object)
    table.iloc[row, 2] = cell
    message = refusal(written(table.to_csv(index=False, header=header)))
    assert "table.csv" in message
    assert f"row {row + 1 + header}, column {repr('a2') if header else 3}" in message


def test_row_numbers_in_messages_count_titles_and_empty_rows(written):
    assert "row 7, column 'b'" in refusal(written("Title\n\na,b\n1.5,2\n\n3,4\n5,x\n6,7\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b,c\n", "no rows"),
        (",9,4\n1,2,3\n4,5,6\n", "row 1, column 1"),
        ("1.5,,4\n1,,3\n4,,6\n", "row 1, column 2"),
        (FULL.to_csv(index=False).replace("bee", "bee.", 1), "final mark"),
        (PLAIN.to_csv(index=False)[:-20], "row 31"),
        (PLAIN.to_csv(index=False) + "1,2,3,4,5\n", "row 32 has 5 cells"),
        (PLAIN.to_csv(index=False) + "1,2,3,4,5,6,7\n", "row 32 has 7 cells"),
        (PLAIN.to_csv(index=False) + '1,2,3,"4', "quotation mark"),
        (PLAIN.to_csv(index=False) * 2, "row 32"),
        (PLAIN.assign(e=None).to_csv(index=False), "column 'e'"),
        (FULL.to_csv(index=False) + "Total,1,2,3,4,\n", "summary"),
        (FULL.to_csv(index=False).replace(IDS[5], IDS[2]), f"duplicate id '{IDS[2]}' in rows 4 and 7"),
        (FULL.to_csv(index=False).replace(IDS[5], ""), "row 7 has no id"),
        (FULL.to_csv(index=False).replace("bee", "Bee", 1), "letter case"),
        (PLAIN.to_csv().encode("utf-16"), "UTF-8"),
        ("größe,b\n1,2\n".encode("cp1252"), "UTF-8"),
        ("<html>\n<body>Not found</body>\n</html>", "text"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_a_faulty_table_is_refused_with_its_cause(written, content, cause):
    message = refusal(written(content))
    assert "table.csv" in message
    assert cause in message


def test_a_sample_a_column_is_read_with_the_flag(written):
    data = bench.load(written(PLAIN.set_axis(IDS).T.to_csv()), samples_in="columns")
    assert_reads(data.train, [A], None, IDS)
    assert data.view_facts[0].columns == list(PLAIN)


def test_parquet_keeps_its_index_and_spreads_vectors(tmp_path):
    FULL.set_index("id").to_parquet(path := tmp_path / "table.parquet")
    assert_reads(bench.load(path).train, [A], CLASSES, IDS)
    pd.DataFrame({"id": IDS, "embedding": list(B)}).to_parquet(path)
    assert_reads(bench.load(path).train, [B], None, IDS)


def test_a_workbook_has_a_view_a_sheet_under_titles_and_beside_notes(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Made up", "in 2024"]}).to_excel(book, sheet_name="Info", index=False)
        frame(A, "a", IDS).to_excel(book, sheet_name="audio", index=False, startrow=2, startcol=1)
        book.sheets["audio"]["A1"] = "Audio features"
        frame(B, "b", IDS)[::-1].to_excel(book, sheet_name="video")
        FULL[["id", "label"]].to_excel(book, sheet_name="Labels", index=False)
    assert_reads(bench.load(path).train, ids=IDS)


def test_a_sheet_of_numbers_stored_as_text_is_a_view_too(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        PLAIN.to_excel(book, sheet_name="typed", index=False)
        frame(B, "b").map(lambda value: str(value).replace(".", ",")).to_excel(book, sheet_name="text")
    assert_reads(bench.load(path).train, labels=None)


def test_a_formula_without_a_stored_value_is_refused(tmp_path):
    table = PLAIN.astype(object)
    table.iloc[3, 1] = "=1+1"
    table.to_excel(tmp_path / "book.xlsx", index=False)
    assert "row 5, column 'a1'" in refusal(tmp_path / "book.xlsx")
