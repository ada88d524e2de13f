"""Usage: make_seeds.py DIRECTORY

Writes valid inputs for each fuzz target to start from.
"""

import gzip
import io
import sys
from pathlib import Path

import numpy as np
from making import blobs, idx_bytes, ink_mask, write
from PIL import Image


def saved(save, *arguments, **options):
    content = io.BytesIO()
    save(content, *arguments, **options)
    return content.getvalue()


x, y = blobs(3, (4, 4), classes=2)
rows = np.column_stack([y, x.reshape(3, -1)])
names = [f"{row}x{column}" for row, column in np.ndindex(4, 4)]
drawing = ink_mask("7", (24, 16), (4, 2, 12), 2)
exif = Image.Exif()
exif[0x0112] = 6

SEEDS = {
    "arrays": [
        idx_bytes(x) + b"LABELS" + idx_bytes(y),
        gzip.compress(idx_bytes(x.astype(np.float32)))
        + b"LABELS"
        + idx_bytes(rows.astype(np.int32)),
        saved(np.save, np.asfortranarray(x / 255)) + b"LABELS" + saved(np.save, y.astype("U2")),
        saved(np.save, x.reshape(4, 12).astype(">f2")) + b"LABELS" + saved(np.save, np.eye(4)),
        saved(np.savez, x_train=x, y_train=y, x_test=x[..., None], y_test=y.astype("S1")),
        saved(np.savez_compressed, x, y),
    ],
    "checkpoint": [
        path.read_bytes() for path in Path(__file__).parents[1].glob("io/fixtures/*.safetensors")
    ],
    "csv": [
        saved(np.savetxt, rows, "%d", ",", header=",".join(["label", *names]), comments=""),
        saved(np.savetxt, rows[:, ::-1] / 255, "%.2e", ";", "\r\n"),
        saved(np.savetxt, rows, "%d"),
        b'\xef\xbb\xbfTitle\n,p1,p2,p3,p4,"Class"\n0,1,"2,5",3,4,"a ""b"""\n1,0,0,0,0,c\n',
    ],
    "layers": [
        "keras",
        "conv(8,3x5,stride=2,pad=1,bias=0) tanh avgpool(2,ceil=1) dropout(0.5) flatten dense(3)",
    ],
    "picture": [
        saved(drawing.convert(mode).save, kind, exif=exif, progressive=mode == "RGB")
        for kind, modes in {"png": ("1", "P", "LA", "RGBA"), "jpeg": ("L", "RGB", "CMYK")}.items()
        for mode in modes
    ]
    + [saved(drawing.convert(mode).save, kind) for kind in ("bmp", "ppm") for mode in ("L", "RGB")]
    + [b"P2 # ASCII\n2 2 15 0 5 10 15", b"P6 1 1 65535 abcdef"],
}

for target, seeds in SEEDS.items():
    for number, seed in enumerate(seeds):
        write(Path(sys.argv[1]) / target / f"seed{number}", seed)
