"""MNIST, or a part or a multiple of it, in each of the forms that bench/command.py reads."""

import gzip
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Bytes = NDArray[np.uint8]


@dataclass
class Split:
    """`copies` times these images, which spares packing or formatting them again."""

    name: str
    images: Bytes
    labels: Bytes
    copies: int

    def arrays(self) -> tuple[Bytes, Bytes]:
        return np.tile(self.images, (self.copies, 1, 1)), np.tile(self.labels, self.copies)


def read_split(mnist: Path, name: str, times: float) -> Split:
    def read(what: str, header_bytes: int) -> Bytes:
        path = next(mnist.glob(f"{name}-{what}*"))
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    images, labels = read("images", 16).reshape(-1, 28, 28), read("labels", 8)
    count = round(len(labels) * times)
    return Split(name, images[:count], labels[:count], max(round(times), 1))


def write_idx(directory: Path, train: Split, test: Split, pack: Callable[[bytes], bytes]) -> None:
    for split in (train, test):
        for name, array in (("images-idx3", split.images), ("labels-idx1", split.labels)):
            shape = (split.copies * len(array), *array.shape[1:])
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *shape)
            content = pack(header) + pack(array.tobytes()) * split.copies
            (directory / f"{split.name}-{name}-ubyte").write_bytes(content)


def write_csv(directory: Path, train: Split, test: Split) -> None:
    for split in (train, test):
        rows = np.column_stack([split.labels, split.images.reshape(len(split.labels), -1)])
        text = "".join(",".join(map(str, row.tolist())) + "\n" for row in rows)
        (directory / f"{split.name}.csv").write_text(text * split.copies)


def write_npz(directory: Path, train: Split, test: Split) -> None:
    (x_train, y_train), (x_test, y_test) = train.arrays(), test.arrays()
    np.savez(directory / "all.npz", x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test)


def write_unsplit(directory: Path, train: Split, test: Split, scaled: bool) -> None:
    x, y = (np.concatenate(both) for both in zip(train.arrays(), test.arrays(), strict=True))
    np.save(directory / "x.npy", np.divide(x, 255, dtype=np.float32) if scaled else x)
    np.save(directory / "y.npy", y)


def write_pictures(directory: Path, _: Split, test: Split) -> None:
    """The test images as they are, in a subdirectory per class."""
    for index, (image, label) in enumerate(zip(*test.arrays(), strict=True)):
        (directory / str(label)).mkdir(exist_ok=True)
        Image.fromarray(image).save(directory / f"{label}/{index}.png")


def write_scans(directory: Path, _: Split, test: Split) -> None:
    """One test image in a hundred, enlarged and dark on light, so that its ink must be found."""
    for index, image in enumerate(test.arrays()[0][::100]):
        Image.fromarray(255 - image).resize((640, 480)).convert("RGB").save(
            directory / f"{index}.jpg"
        )


WRITERS: dict[str, Callable[[Path, Split, Split], None]] = {
    "idx": partial(write_idx, pack=bytes),
    "idx-gzip": partial(write_idx, pack=partial(gzip.compress, compresslevel=6)),
    "csv": write_csv,
    "npz": write_npz,
    "unsplit": partial(write_unsplit, scaled=False),
    "floats": partial(write_unsplit, scaled=True),
    "pictures": write_pictures,
    "scans": write_scans,
}


def provide(directory: Path, form: str, mnist: Path, times: float) -> None:
    """Writes `directory / form`, unless it is there."""
    if (directory / form).exists():
        return
    draft = directory / f"{form}.draft"
    draft.mkdir(parents=True, exist_ok=True)
    WRITERS[form](draft, read_split(mnist, "train", times), read_split(mnist, "t10k", times))
    draft.rename(directory / form)
