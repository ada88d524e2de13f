import gzip

import numpy as np
import pytest
from making import blobs, write

X, Y = blobs(12)
NAMES = [f"pixel{i}" for i in range(64)]
PIXELS = X.reshape(12, 64).tolist()
ROWS = [[label, *pixels] for label, pixels in zip(Y.tolist(), PIXELS, strict=True)]
TABLE = [["label", *NAMES], *ROWS]


def csv(rows, separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in rows)


def with_cell(row, column, value):
    table = [list(cells) for cells in TABLE]
    table[row][column] = value
    return csv(table)


SAME = {
    "kaggle": csv(TABLE),
    "no header": csv(ROWS),
    "label last": csv([*row[1:], row[0]] for row in TABLE),
    "label last, no header": csv([*row[1:], row[0]] for row in ROWS),
    "excel": "\ufeffsep=;\r\n" + csv(TABLE, ";", ";\r\n") + ";;;;\r\n",
    "byte order mark, no header": "\ufeff" + csv(ROWS),
    "old mac": csv(TABLE, end="\r").rstrip(),
    "tabs and blank lines": csv(TABLE, "\t", "\n \n"),
    "quoted and spaced": csv(TABLE, ", ", cell=lambda cell: f'"{cell}"'),
    "titles": "My digits, 2024\nExported;today\n\n" + csv([TABLE[0], ["", *["0-255"] * 64], *ROWS]),
    "starts in column B": csv(["", *row] for row in ROWS),
    "savetxt": "# " + csv(TABLE[:1], " ") + csv(ROWS, " ", cell="{:.18e}".format),
    "exponents": csv(ROWS, cell="{:.2e}".format),
    "scaled": csv([row[0], *(x / 255 for x in row[1:])] for row in ROWS),
    "decimal commas": csv(([row[0], *(x / 255 for x in row[1:])] for row in ROWS), ";").replace(
        ".", ","
    ),
    "pandas numbers": csv([range(65), *ROWS]),
    "pandas index": csv([["", "label", *range(64)], *([i, *row] for i, row in enumerate(ROWS))]),
    "pandas repeated name": csv([[0, 0.1, *range(1, 64)], *ROWS]),
    "r row names": csv([TABLE[0], *([f'"{i}"', *row] for i, row in enumerate(ROWS))], " "),
    "image per cell": csv([["mood", "pixels"], *([r[0], csv([r[1:]], " ", "")] for r in ROWS)]),
    "list per cell, no header": csv([f'"{row[1:]}"', row[0]] for row in ROWS),
    "r names": csv([[f"V{i + 1}" for i in range(65)], *ROWS]),
    "columns reversed": csv(row[::-1] for row in TABLE),
    "extra columns": csv([["ID", "Class", *NAMES, "writer"], *([9, *row, "Li"] for row in ROWS)]),
    "packed": gzip.compress(csv(TABLE).encode()),
}


@pytest.mark.parametrize("kind", SAME)
def test_a_file_as_people_save_it_is_the_clean_file(flashcnn, tmp_path, kind):
    flashcnn.assert_reads(write(tmp_path / "set.csv", SAME[kind]), X, Y)


def test_the_reading_is_stated(flashcnn, tmp_path):
    stated = flashcnn.run("data", write(tmp_path / "set.csv", SAME["label last, no header"])).stdout
    assert "no header, the label in column 65, and 64 pixels" in stated


def test_labels_may_be_text(flashcnn, tmp_path):
    labels = np.array(['6" nail', "bolt, hex", "écrou"])[Y]
    quoted = ['"' + label.replace('"', '""') + '"' for label in labels]
    flashcnn.assert_reads(
        write(tmp_path / "set.csv", csv([*p, q] for p, q in zip(PIXELS, quoted, strict=True))),
        X,
        labels,
    )


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["100", "1E2", "0100"], ["0100", "100", "1E2"]),
        (["007", "8.0", "9"], [7, 8, 9]),
        (["caf\u00e9", "cafe\u0301", "tea"], ["caf\u00e9", "tea"]),
    ],
)
def test_spellings_are_one_class_only_if_they_are_one_name(flashcnn, tmp_path, spellings, expected):
    table = [TABLE[0], *([spellings[row[0]], *row[1:]] for row in ROWS)]
    assert flashcnn.json("data", write(tmp_path / "set.csv", csv(table)))[0]["labels"] == expected


@pytest.mark.parametrize("order", [1, -1])
def test_one_hot_columns_may_come_first_or_last(flashcnn, tmp_path, order):
    table = np.hstack([np.eye(3, dtype=int)[Y], PIXELS][::order])
    flashcnn.assert_reads(write(tmp_path / "set.csv", csv(table)), X, Y, "--shape", "8x8")


def test_a_column_may_give_the_split(flashcnn, tmp_path):
    usage = ["Usage", *["Training"] * 9, "PublicTest", "PrivateTest", "PublicTest"]
    table = [[*row, split] for row, split in zip(TABLE, usage, strict=True)]
    lines = flashcnn.json("data", write(tmp_path / "set.csv", csv(table)))
    assert [line["class_counts"] for line in lines] == [[3, 3, 3], [1, 1, 1]]


LABEL_FILES = {
    "bare": [[label] for label in Y],
    "pandas header": [[0], *([label] for label in Y)],
    "row ids": [["", 0], *enumerate(Y)],
    "named column": [["label", "remark"], *([label, "checked"] for label in Y)],
    "one-hot": np.eye(3, dtype=int)[Y],
}


@pytest.mark.parametrize("kind", LABEL_FILES)
def test_labels_may_have_their_own_file(flashcnn, tmp_path, kind):
    write(tmp_path / "set/X_train.csv", csv(PIXELS))
    write(tmp_path / "set/y_train.csv", csv(LABEL_FILES[kind]))
    flashcnn.assert_reads("set", X, Y)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([[0]] * 9, "9 rows for 12 images"), ([[1, 2]] * 12, "any of its 2 columns could be")],
)
def test_a_label_file_that_does_not_fit_is_rejected(flashcnn, tmp_path, rows, cause):
    write(tmp_path / "set/X_train.csv", csv(PIXELS))
    write(tmp_path / "set/y_train.csv", csv(rows))
    assert cause in flashcnn.error("data", "set")


def test_a_square_number_of_columns_has_no_label(flashcnn, tmp_path):
    (split,) = flashcnn.json("data", write(tmp_path / "set.csv", csv(PIXELS)))
    assert (split["count"], split["shape"], split["class_counts"]) == (12, [1, 8, 8], [])


def test_a_long_sorted_file_does_not_hide_its_label_column(flashcnn, tmp_path):
    # For the first 600 rows the label looks like background, and the last pixel does not.
    rows = [[i // 600, *[0] * 15, 9 * (i % 3 == 0)] for i in range(1800)]
    assert (
        flashcnn.json("data", write(tmp_path / "set.csv", csv(rows)))[0]["class_counts"]
        == [600] * 3
    )


def test_an_ambiguous_label_column_must_be_chosen(flashcnn, tmp_path):
    images = X.copy()
    images[:, -1, -1] = Y[::-1]
    file = write(tmp_path / "set.csv", csv(np.column_stack([Y, images.reshape(12, -1)])))
    assert "first column or the last; say which with --label-column" in flashcnn.error("data", file)
    flashcnn.assert_reads(file, images, Y, "--label-column", "first")


def test_a_shape_that_is_not_square_is_given_or_named(flashcnn, tmp_path):
    images, labels = blobs(12, (5, 7))
    rows = np.column_stack([labels, images.reshape(12, -1)])
    file = write(tmp_path / "set.csv", csv([["label", *NAMES[:35]], *rows]))
    assert "--shape" in flashcnn.error("data", file)
    flashcnn.assert_reads(file, images, labels, "--shape", "5x7")
    names = [f"{row + 1}x{column + 1}" for row, column in np.ndindex(5, 7)]
    flashcnn.assert_reads(write(file, csv([["label", *names], *rows])), images, labels)


def test_kaggles_unlabelled_test_file_is_not_tested_on(flashcnn, tmp_path):
    write(tmp_path / "set/train.csv", csv(TABLE))
    write(tmp_path / "set/test.csv", csv([NAMES, *PIXELS[:5]]))
    write(tmp_path / "set/sample_submission.csv", "ImageId,Label\n1,0\n")
    assert [line["class_counts"] for line in flashcnn.json("data", "set")] == [[4, 4, 4], []]
    assert (
        "held out"
        in flashcnn.run("train", "--data", "set", "--model", "mlp", "--out", "model").stdout
    )
    assert len(flashcnn.json("predict", "model", "set")) == 5


WRONG = {
    "line 3: it has 67 fields, and the header has 65": with_cell(2, 64, "0,1,2"),
    "line 2: it has 65 fields, and line 1 has 60": csv([ROWS[0][:60], *ROWS]),
    "line 13: it has 30 fields": csv([*TABLE[:-1], ROWS[-1][:30]]),
    "line 2: column 10 is 'NaN'": with_cell(1, 9, "NaN"),
    "line 4: column 10 is empty": with_cell(3, 9, ""),
    "line 2: column 1 has a value, but is empty on line 1": csv([["", *PIXELS[0]], *ROWS]),
    "column 1 looks like labels, which leaves 63 pixels": csv(row[:-1] for row in ROWS),
    "line 4: the label is empty": with_cell(3, 0, ""),
    "line 4: the label 'n/a' is not a number": with_cell(3, 0, "n/a"),
    "line 4: the label '#REF!'": with_cell(3, 0, "#REF!"),
    "line 4: a quote is not closed": with_cell(3, 0, '"1'),
    "image 3 has the value 300": with_cell(3, 9, 300),
    "not UTF-8": with_cell(3, 0, "é").encode("latin-1"),
    "UTF-16": csv(TABLE).encode("utf-16"),
    "no rows of numbers": csv(TABLE[:1]),
    "line 1 exceeds the limit": gzip.compress(b"1" * (33 << 20), 1),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_bad_file_is_rejected_with_its_line(flashcnn, tmp_path, cause):
    assert cause in flashcnn.error("data", write(tmp_path / "set.csv", WRONG[cause]))
