"""Small inputs of the kinds that users bring."""

import gzip
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

FASHION = Path("/usr/share/datasets/fashion-mnist")
IDX_TYPES = {"uint8": 0x08, "int8": 0x09, "int16": 0x0B, "int32": 0x0C, "float32": 0x0D}
GLYPHS = {
    "L": [[(0.15, 0), (0.15, 1), (0.85, 1)]],
    "T": [[(0, 0), (1, 0)], [(0.5, 0), (0.5, 1)]],
    "7": [[(0.1, 0), (0.9, 0), (0.3, 1)]],
}


def blobs(count, shape=(8, 8), classes=3, seed=0):
    """Noise with a bright row that gives the class away, on a black border like MNIST's."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    images = np.zeros((count, *shape), np.uint8)
    images[:, 1:-1, 1:-1] = random.integers(0, 100, images[:, 1:-1, 1:-1].shape)
    images[np.arange(count), 1 + labels, 1:-1] = 255
    return images, labels.astype(np.uint8)


def idx_bytes(array):
    header = struct.pack(
        f">HBB{array.ndim}I", 0, IDX_TYPES[array.dtype.name], array.ndim, *array.shape
    )
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_csv(path, images, labels):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack([labels, images.reshape(len(images), -1)]), "%d", ",")


def write_image_files(directory, images, subdirectories, extension="png"):
    """Writes image `i` to `directory/subdirectories[i]/i.png`."""
    for index, (image, subdirectory) in enumerate(zip(images, subdirectories, strict=True)):
        Image.fromarray(image).save(write(directory / f"{subdirectory}/{index:02}.{extension}", ""))
    return directory


def write_idx(
    directory, train, test=None, name="{split}-{what}-idx{n}-ubyte", pack=False, test_name="t10k"
):
    for split, arrays in (("train", train), (test_name, test)):
        for what, array in zip(("images", "labels"), arrays or (), strict=False):
            content = idx_bytes(array)
            file = name.format(split=split, what=what, n=array.ndim)
            write(directory / file, gzip.compress(content) if pack else content)
    return directory


def safetensors_bytes(tensors, metadata=None):
    header, data = {"__metadata__": metadata} if metadata else {}, b""
    for name, array in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {
            "dtype": f"F{8 * array.itemsize}",
            "shape": array.shape,
            "data_offsets": offsets,
        }
        data += array.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def read_safetensors(path):
    content = path.read_bytes()
    (length,) = struct.unpack_from("<Q", content)
    header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
    metadata = header.pop("__metadata__")
    tensors = {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in header.items()
    }
    return tensors, metadata


def ink_mask(glyph, size=(300, 200), box=(170, 40, 110), pen=5):
    """White strokes on black, within the square `box`: left, top, side."""
    mask = Image.new("L", size)
    left, top, side = box
    for stroke in GLYPHS[glyph]:
        ImageDraw.Draw(mask).line(
            [(left + x * side, top + y * side) for x, y in stroke], 255, pen, "curve"
        )
    return mask


def handwriting(count):
    """Images with MNIST's look, made by the rules that MNIST was made by."""
    random = np.random.default_rng(0)
    images, labels = [], [list(GLYPHS)[i % len(GLYPHS)] for i in range(count)]
    for glyph in labels:
        mask = ink_mask(glyph, (200, 200), (50, 50, 100), int(random.integers(10, 20)))
        mask = mask.rotate(random.uniform(-10, 10))
        mask = mask.crop(mask.getbbox())
        mask.thumbnail((20, 20))
        row, column = centre_of_mass(np.asarray(mask))
        image = Image.new("L", (28, 28))
        image.paste(mask, (round(14 - column), round(14 - row)))
        images.append(np.asarray(image))
    return np.stack(images), np.array(labels)


def centre_of_mass(image):
    return [(image * axis).sum() / image.sum() for axis in np.indices(image.shape)]


def write_noise(directory, seed=0):
    """Data on which every seed and setting scores differently."""
    random = np.random.default_rng(seed)
    train, test = (
        (random.integers(0, 256, (count, 6, 6), np.uint8), np.arange(count, dtype=np.uint8) % 3)
        for count in (60, 90)
    )
    return write_idx(directory, train, test)
