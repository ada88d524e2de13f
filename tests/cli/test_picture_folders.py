import io
import struct
import zlib

import numpy as np
import pytest
from making import blobs, write, write_image_files
from PIL import Image, ImageOps

X, Y = blobs(12, (8, 6), seed=2)
NAMES = np.array(["car", "train", "van"])[Y]


def encode(image, kind="png", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def write_classes(directory, images, names=NAMES):
    for i, (image, name) in enumerate(zip(images, names, strict=False)):
        write(directory / name / f"{i:02}.PNG", encode(image))
    return directory


def seen(flashcnn, tmp_path, content, shape):
    """What a model of plain images, not strokes, is given for an image."""
    np.savez(tmp_path / "noise.npz", x=np.full((4, *shape), 99, np.uint8), y=[0, 1, 0, 1])
    flashcnn.run(
        "train", "--data", "noise.npz", "--model", "logistic", "--epochs", 0, "--out", "model"
    )
    (line,) = flashcnn.json("predict", "model", write(tmp_path / "picture", content), "--show")
    return np.rint(np.reshape(line["input"], shape) * 255)


@pytest.mark.parametrize(
    "convert",
    [
        Image.fromarray,
        lambda x: Image.fromarray(x.astype(np.uint16) * 257),
        lambda x: Image.fromarray(x.astype(np.uint16)),
        lambda x: Image.fromarray(x).convert("LA"),
    ],
    ids=["grey", "16-bit", "8 bits in 16", "alpha"],
)
def test_a_subdirectory_is_a_class(flashcnn, tmp_path, convert):
    directory = write_classes(tmp_path / "set", map(convert, X))
    write(directory / "car/Thumbs.db", "x")
    write(directory / "car/._00.PNG", "x")
    write(directory / ".ipynb_checkpoints/00.png", "x")
    write(directory / "index.csv", "file,label\n")
    order = Y.argsort(kind="stable")
    flashcnn.assert_reads(directory, X[order], NAMES[order])


@pytest.mark.parametrize("extension", ["bmp", "pgm"])
def test_bmp_and_pgm_are_read(flashcnn, tmp_path, extension):
    order = Y.argsort(kind="stable")
    flashcnn.assert_reads(write_image_files(tmp_path / "set", X, Y, extension), X[order], Y[order])


@pytest.mark.parametrize(
    ("kind", "max_value", "factor"),
    [(2, 255, 1), (2, 15, 1 / 17), (5, 15, 1 / 17), (5, 1020, 4), (5, 65535, 257), (5, 65535, 1)],
)
def test_every_form_of_pgm_is_read(flashcnn, tmp_path, kind, max_value, factor):
    order = Y.argsort(kind="stable")
    images, labels = X[order] // 17 * 17, Y[order]
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        values = np.rint(image.astype(float) * factor).astype(">u2" if max_value > 255 else "u1")
        header = f"P{kind}\n# comment\n{image.shape[1]} {image.shape[0]}\n{max_value}\n"
        body = " ".join(map(str, values.flat)).encode() if kind == 2 else values.tobytes()
        write(tmp_path / f"set/{label}/{index:02}.pgm", header.encode() + body)
    flashcnn.assert_reads(tmp_path / "set", images, labels)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"P2 2 2 255 1 2 3", "truncated"),
        (b"P5\n# a long comment\n2 2 255 abc", "truncated"),
        (b"P6 1 1 65535 abcde", "truncated"),
        (b"P2 2 1 15 1 16", "value 16 exceeds the header's maximum of 15"),
        (b"P3 1 1 255 1 x 3", "corrupt"),
        (b"P5 1 1 0 a", "corrupt"),
    ],
)
def test_a_corrupt_pgm_or_ppm_is_rejected(flashcnn, tmp_path, content, cause):
    assert cause in flashcnn.error("data", write(tmp_path / "image.pgm", content))


def test_a_dark_16_bit_image_keeps_the_scale_of_the_others(flashcnn, tmp_path):
    images = np.uint16([np.full((4, 4), value) for value in (65535, 200)])
    (split,) = flashcnn.json("data", write_image_files(tmp_path / "set", images, "ab"))
    assert split["pixel_mean"] == pytest.approx((1 + 1 / 255) / 2)


def test_one_error_names_every_bad_image(flashcnn, tmp_path):
    write_image_files(tmp_path / "set", X, NAMES)
    write(tmp_path / "set/car/empty.png", "")
    write(tmp_path / "set/van/half.png", encode(NOISE)[:900])
    message = flashcnn.error("data", "set")
    assert "car/empty.png: it is empty" in message
    assert "van/half.png: the PNG is truncated" in message


def test_data_and_report_name_files_by_relative_path(flashcnn, tmp_path):
    write_image_files(tmp_path / "set/train", X, NAMES)
    write_image_files(tmp_path / "set/test", blobs(1, (8, 6))[0], ["van"])
    assert "  train/car/00.png, " in flashcnn.run("data", tmp_path / "set").stdout
    flashcnn.run("train", "--data", tmp_path / "set", "--model", "logistic", "--out", "model")
    flashcnn.run("report", "model", "--out", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<small>test/van/00.png</small>" in page
    assert str(tmp_path) not in page


def test_train_and_test_directories_are_splits(flashcnn, tmp_path):
    write_classes(tmp_path / "set/wrapper/training", map(Image.fromarray, X), (Y * 5).astype(str))
    write_classes(tmp_path / "set/wrapper/testing", map(Image.fromarray, X), ["10", "10"])
    lines = flashcnn.json("data", "set")
    assert [line["class_counts"] for line in lines] == [[4, 4, 4], [0, 0, 2]]
    assert lines[0]["labels"] == [0, 5, 10]


def test_train_and_test_are_not_taken_for_classes(flashcnn, tmp_path):
    write_classes(tmp_path / "set", map(Image.fromarray, X), ["train", "test"] * 6)
    assert "have no labels" in flashcnn.error("train", "--data", "set")


def test_images_of_mixed_size_and_colour_get_one_shape(flashcnn, tmp_path):
    pictures = [
        Image.new("L", (200, 100), 51),
        Image.new("RGB", (400, 200), (51, 102, 153)),
        Image.new("L", (90, 30), 0),
    ]
    write_classes(tmp_path / "set", pictures)
    (split,) = flashcnn.json("data", "set")
    assert (split["shape"], split["pixel_mean"]) == ([3, 32, 64], pytest.approx(0.2))
    assert flashcnn.json("data", "set", "--shape", "5x7")[0]["shape"] == [1, 5, 7]


@pytest.mark.parametrize("kind", ["jpeg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_pillow_applies_it(flashcnn, tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode(Image.fromarray(X[0]), kind, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))[None]
    assert np.array_equal(seen(flashcnn, tmp_path, content, upright.shape), upright)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("RGB", "png"),
        ("P", "png"),
        ("1", "png"),
        ("RGB", "jpeg"),
        ("CMYK", "jpeg"),
        ("RGB", "bmp"),
        ("RGB", "ppm"),
    ],
)
def test_colours_are_pillows(flashcnn, tmp_path, mode, kind):
    content = encode(
        Image.fromarray(blobs(1, (8, 6, 3))[0][0]).convert(mode), kind, progressive=True
    )
    expected = np.asarray(Image.open(io.BytesIO(content)).convert("RGB")).transpose(2, 0, 1)
    assert np.array_equal(seen(flashcnn, tmp_path, content, (3, 8, 6)), expected)


def test_resizing_is_pillows_bilinear(flashcnn, tmp_path):
    image = Image.fromarray(blobs(1, (50, 4))[0][0])
    expected = np.asarray(image.convert("F").resize((6, 8), Image.BILINEAR))
    assert np.abs(seen(flashcnn, tmp_path, encode(image), (1, 8, 6)) - expected).max() <= 0.501


def claiming_to_be_huge(png):
    header = b"IHDR" + struct.pack(">II", 50000, 50000) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


NOISE = Image.fromarray(blobs(1, (64, 64))[0][0])
WRONG = {
    "PNG is truncated": encode(NOISE)[:900],
    "JPEG is truncated": encode(NOISE, "jpeg")[:900],
    "PNG is corrupt": encode(NOISE)[:900] + bytes(9000),
    "exceed the limit": claiming_to_be_huge(encode(NOISE)),
    "4096 bytes of at least 5174": encode(NOISE, "bmp")[:4096],
    "888 bytes follow its header, for 4096 values": encode(NOISE, "ppm")[:900],
    "only PNG and JPEG": encode(NOISE, "gif"),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_bad_image_is_named(flashcnn, tmp_path, cause):
    write(write_classes(tmp_path / "set", map(Image.fromarray, X)) / "van/bad.png", WRONG[cause])
    message = flashcnn.error("data", "set")
    assert "van/bad.png" in message
    assert cause in message


@pytest.mark.parametrize(("thread_count", "expected"), [(1, set()), (3, {"team of 3"})])
def test_decoding_obeys_the_threads_flag(flashcnn, tmp_path, thread_count, expected):
    flashcnn.environment |= {"OMP_DISPLAY_AFFINITY": "true", "OMP_AFFINITY_FORMAT": "team of %N"}
    flashcnn.environment["OMP_NUM_THREADS"] = "5"
    data = write_image_files(tmp_path / "set", X, Y)
    flags = ("--model", "logistic", "--epochs", 0, "--device", "reference")
    run = flashcnn.run("train", "--data", data, *flags, "--threads", thread_count)
    assert set(run.stderr.splitlines()) == expected
