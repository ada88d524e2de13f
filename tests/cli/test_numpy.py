import io
import struct
import zipfile

import numpy as np
import pytest
from making import blobs, write

X, Y = blobs(12)
RGB = blobs(12, (8, 6, 3))[0]


@pytest.mark.parametrize(
    "arrays",
    [
        {"x_train": X, "y_train": Y},
        {"target_data": Y, "input_data": X},
        {"arr_0": X, "arr_1": Y.astype(np.int64)},
        {"images": X.reshape(12, 64), "labels": Y[:, None]},
        {"images": X[..., None], "labels": Y[None]},
        {"images": X[:, None] / 255, "labels": Y.astype(np.float32)},
        {"images": (X / 255).astype(np.float32), "labels": np.eye(3)[Y]},
        {"a": X.astype(np.float16), "b": np.eye(3, dtype=bool)[Y]},
        {"images": X.astype(">i4"), "labels": Y.astype(">u2")},
        {"images": X.astype(np.uint16) * 257, "labels": Y},
        {"images": np.asfortranarray(X), "labels": Y},
        {
            "images": X,
            "labels": Y,
            "ids": np.arange(12),
            "names": ["a", "b", "c"],
            "mean": X.mean(0),
            "version": 2,
        },
    ],
)
def test_arrays_as_people_save_them_are_the_same_images(flashcnn, tmp_path, arrays):
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    flashcnn.assert_reads("set.npz", X, Y)


@pytest.mark.parametrize("stored", [RGB, RGB.transpose(0, 3, 1, 2)])
def test_channels_may_come_first_or_last(flashcnn, tmp_path, stored):
    np.savez(tmp_path / "set.npz", x=stored, y=Y)
    flashcnn.assert_reads("set.npz", RGB.transpose(0, 3, 1, 2), Y)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_flat_colour_rows_are_read_in_the_order_that_makes_an_image(flashcnn, tmp_path, axes):
    tints = np.random.default_rng(0).integers(0, 150, (12, 3, 1, 1))
    smooth = (tints + 10 * np.arange(10) + np.arange(10)[:, None]).astype(np.uint8)
    np.savez(tmp_path / "set.npz", x=smooth.transpose(axes).reshape(12, -1), y=Y)
    flashcnn.assert_reads("set.npz", smooth, Y)


@pytest.mark.parametrize(
    ("stored", "seen"),
    [(X / 300, X / 300), (X / 80 - 1.3, X / 80 - 1.3), (X * 0.99, X * 0.99 / 255)],
)
def test_real_values_are_scaled_once_at_most(flashcnn, tmp_path, stored, seen):
    np.savez(tmp_path / "set.npz", x=stored, y=Y)
    assert flashcnn.json("data", "set.npz")[0]["pixel_mean"] == pytest.approx(seen.mean(), rel=1e-6)


def test_zip64_headers_and_text_labels(flashcnn, tmp_path):
    labels = np.array(["お", "き", "す"])[Y]
    with zipfile.ZipFile(tmp_path / "set.npz", "w") as archive:
        for name, array in {"x": X, "y": labels}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)
    flashcnn.assert_reads("set.npz", X, labels)


def test_splits_come_from_keys_or_from_file_names(flashcnn, tmp_path):
    np.savez(tmp_path / "keras.npz", x_test=X[:5], x_train=X, y_train=Y, y_test=Y[:5])
    (tmp_path / "kmnist").mkdir()
    (tmp_path / "plain").mkdir()
    for split, count in (("train", 12), ("test", 5)):
        np.savez(tmp_path / f"kmnist/kmnist-{split}-imgs.npz", X[:count])
        np.savez(tmp_path / f"kmnist/kmnist-{split}-labels.npz", Y[:count])
        np.save(tmp_path / f"plain/X_{split}.npy", X[:count])
        np.save(tmp_path / f"plain/y_{split}.npy", Y[:count])
    for data in ("keras.npz", "kmnist", "plain"):
        assert [line["class_counts"] for line in flashcnn.json("data", data)] == [
            [4, 4, 4],
            [2, 2, 1],
        ]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": X, "b": X, "y": Y}, "not clear which are the images"),
        ({"x": X, "a": Y, "b": Y}, "not clear which are the labels"),
        ({"x": X, "y": Y[:5]}, "5 labels for 12 images"),
        ({"x": X, "y": Y + 0.5}, "0.5 is not an integer"),
        ({"x": X, "y": np.ones((12, 3))}, "neither a list of labels nor one-hot"),
        ({"x": X, "y": Y.astype(object)}, "pickled"),
        ({"x": np.where(X > 0, X, np.nan), "y": Y}, "image 1 has the value nan"),
        ({"x": X * 10.0, "y": Y}, "pixels are from 0 to 255"),
        ({"x": X.reshape(12, 64)[:, :60], "y": Y}, "--shape"),
        ({"y": Y, "z": Y}, "no images among y [12], z [12]"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_rejected(flashcnn, tmp_path, arrays, cause):
    np.savez(tmp_path / "set.npz", **arrays)
    assert cause in flashcnn.error("data", "set.npz")


def test_a_small_archive_that_unpacks_to_something_huge_is_rejected(flashcnn, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": (2**21, 32, 32)}
    )
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", header.getvalue() + bytes(1 << 20))
    # The directory is made to state the 2 GiB, which spares the test from packing them.
    content = bytearray((tmp_path / "bomb.npz").read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, header.tell() + 2**31)
    assert "over the limit of 250 times" in flashcnn.error(
        "data", write(tmp_path / "bomb.npz", content)
    )


def test_a_corrupt_archive_is_rejected(flashcnn, tmp_path):
    np.savez(tmp_path / "set.npz", x=X, y=Y)
    content = (tmp_path / "set.npz").read_bytes()
    assert "truncated" in flashcnn.error("data", write(tmp_path / "set.npz", content[:500]))
    flipped = content[:500] + bytes([content[500] ^ 1]) + content[501:]
    assert "CRC" in flashcnn.error("data", write(tmp_path / "set.npz", flipped))
