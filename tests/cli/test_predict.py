import json

import numpy as np
import pytest
from conftest import Command
from making import FASHION, GLYPHS, centre_of_mass, handwriting, ink_mask, write, write_image_files
from PIL import Image, ImageDraw, ImageOps


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("glyphs")
    np.savez(directory / "glyphs.npz", *handwriting(60))
    Command(directory).run(
        "train", "--data", "glyphs.npz", "--model", "logistic", "--batch", 8, "--out", "model"
    )
    return directory / "model"


def on_paper(mask, ink, paper):
    return Image.composite(
        Image.new("RGB", mask.size, ink), Image.new("RGB", mask.size, paper), mask
    )


def transparent(mask, ink):
    picture = Image.new("RGBA", mask.size, ink)
    picture.putalpha(mask)
    return picture


def photograph(mask):
    """Uneven light, a shadow's edge, grain, a speck and a ruled line."""
    page = on_paper(mask, (40, 40, 140), (215, 210, 200))
    ImageDraw.Draw(page).ellipse((20, 20, 24, 24), "black")
    ImageDraw.Draw(page).line((0, 180, 300, 184), "black", 2)
    light = np.linspace(1, 0.7, mask.width) * np.where(np.arange(mask.width) < 100, 0.6, 1)
    grain = np.random.default_rng(0).normal(0, 4, (mask.height, mask.width, 1))
    return Image.fromarray(
        (np.asarray(page) * light[:, None] + grain).clip(0, 255).astype(np.uint8)
    )


def framed(mask, margin, colour, ink="black"):
    return ImageOps.expand(on_paper(mask, ink, "white"), margin, colour)


LOOKS = {
    "white on black": lambda mask: mask,
    "black on white": lambda mask: on_paper(mask, "black", "white"),
    "dark on grey": lambda mask: on_paper(mask, (40, 40, 40), (80, 80, 80)),
    "yellow on white": lambda mask: on_paper(mask, "yellow", "white"),
    "black on nothing": lambda mask: transparent(mask, "black"),
    "white on nothing": lambda mask: transparent(mask, "white"),
    "16-bit": lambda mask: Image.fromarray(65535 - np.asarray(mask).astype(np.uint16) * 200),
    "photograph": photograph,
    "in a box": lambda mask: ImageOps.expand(framed(mask, 3, "black"), 10, "white"),
    "pencil, on a dark table": lambda mask: framed(mask, 30, "black", ink=(160, 160, 160)),
    "card on a table": lambda mask: framed(mask, 150, "brown"),
    "tall sheet on a table": lambda mask: ImageOps.expand(
        framed(mask, (0, 250), "white"), 20, "black"
    ),
}
PENS = {
    "hairline": {"size": (1500, 900), "box": (900, 200, 500), "pen": 1},
    "far away": {"size": (1500, 900), "box": (900, 200, 40), "pen": 3},
    "marker": {"pen": 22},
    "cropped": {"size": (112, 112), "box": (6, 6, 100), "pen": 12},
    "small and off centre": {"size": (28, 28), "box": (13, 2, 12), "pen": 2},
}
CASES = {name: (look, {}) for name, look in LOOKS.items()}
CASES |= {name: (LOOKS["black on white"], pen) for name, pen in PENS.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_drawing_is_made_to_look_like_the_training_data(flashcnn, model, tmp_path, case):
    look, pen = CASES[case]
    for glyph in GLYPHS:
        look(ink_mask(glyph, **pen)).save(tmp_path / f"{glyph}.png", compress_level=1)
    lines = flashcnn.json("predict", model, *(f"{glyph}.png" for glyph in GLYPHS), "--show")
    assert [line["label"] for line in lines] == list(GLYPHS)
    for line in lines:
        image = np.reshape(line["input"], (28, 28))
        assert sum(line["probabilities"]) == pytest.approx(1)
        assert centre_of_mass(image) == pytest.approx([14, 14], abs=0.5)
        assert max((image > 0.3).any(axis).sum() for axis in (0, 1)) in (19, 20, 21)
        assert image.max() > 0.95
        assert 0.07 < image.mean() < 0.2


def predict_ink(flashcnn, model, image):
    image.save(flashcnn.directory / "drawing.png")
    (line,) = flashcnn.json("predict", model, "drawing.png", "--show")
    return np.reshape(line["input"], (28, 28)) > 0.3


def test_a_broken_stroke_is_kept_whole(flashcnn, model):
    ring = Image.new("L", (200, 200))
    for start in range(0, 360, 30):
        ImageDraw.Draw(ring).arc((40, 40, 160, 160), start, start + 22, 255, 8)
    ink = predict_ink(flashcnn, model, ring)
    assert [ink.any(axis).sum() >= 19 for axis in (0, 1)] == [True, True]
    assert not ink[10:19, 10:19].any()


def test_a_stroke_that_fades_is_kept_whole(flashcnn, model):
    page = Image.new("L", (200, 200), 200)
    ImageDraw.Draw(page).line((60, 150, 150, 150), 155, 10)
    ImageDraw.Draw(page).line((60, 50, 60, 155), 50, 10)
    assert predict_ink(flashcnn, model, page).any(0).sum() >= 17


@pytest.mark.parametrize("spacing", [110, 200])
def test_several_characters_are_an_error(flashcnn, model, tmp_path, spacing):
    masks = [ink_mask(g, (700, 200), (60 + i * spacing, 50, 100)) for i, g in enumerate(GLYPHS)]
    Image.fromarray(np.max([np.asarray(mask) for mask in masks], 0)).save(tmp_path / "word.png")
    assert "several characters" in flashcnn.run("predict", model, "word.png", status=1).stderr


def test_rows_are_prepared_as_images_are(flashcnn, model, tmp_path):
    rows = (
        np.array([np.asarray(ink_mask(glyph, (28, 28), (9, 3, 16), 2)) for glyph in GLYPHS]) // 3
        + 80
    )
    np.savetxt(tmp_path / "rows.csv", rows.reshape(3, -1), "%d", ",")
    write_image_files(tmp_path / "files", rows, "aaa")
    lines = flashcnn.json("predict", model, "rows.csv", "files", "--show")
    assert [line["label"] for line in lines] == 2 * list(GLYPHS)
    assert [line["input"] for line in lines[:3]] == [line["input"] for line in lines[3:]]


def rounded_bar(width, height):
    mask = Image.new("L", (8 * width, 8 * height))
    ImageDraw.Draw(mask).ellipse((0, 0, *mask.size), 255)
    return mask.resize((width, height), Image.BOX)


def slanted_bar():
    mask = Image.new("L", (40, 150))
    ImageDraw.Draw(mask).polygon([(10, 0), (40, 0), (30, 150), (0, 150)], 255)
    return mask


CROPPED_ONES = {
    "soft edges": Image.fromarray(np.tile(np.uint8([150, 255, 255, 255]), (20, 1))),
    "small and soft": rounded_bar(5, 20),
    "slanted": slanted_bar(),
}


@pytest.mark.parametrize("look", ["white on black", "black on white"])
@pytest.mark.parametrize("one", CROPPED_ONES)
def test_a_one_without_any_margin_is_an_upright_stroke(flashcnn, model, tmp_path, one, look):
    LOOKS[look](CROPPED_ONES[one]).save(tmp_path / "1.png")
    (line,) = flashcnn.json("predict", model, "1.png", "--show")
    ink = np.reshape(line["input"], (28, 28)) > 0.3
    assert ink.any(1).sum() in (19, 20, 21)
    assert ink.any(0).sum() <= 7
    assert ink[6:23, 14].all()


def test_a_tall_image_of_one_colour_is_not_guessed_at(flashcnn, model, tmp_path):
    Image.new("L", (15, 120), 255).save(tmp_path / "1.png")
    assert "blank, or all foreground" in flashcnn.run("predict", model, "1.png", status=1).stderr


def test_a_bold_character_without_any_margin_is_not_blank(flashcnn, model, tmp_path):
    ring = Image.new("L", (160, 160))
    ImageDraw.Draw(ring).ellipse((0, 0, 159, 159), outline=255, width=56)
    ring.resize((12, 12), Image.BOX).save(tmp_path / "0.png")
    (line,) = flashcnn.json("predict", model, "0.png", "--show")
    ink = np.reshape(line["input"], (28, 28)) > 0.5
    assert not ink[14, 14]
    assert ink[[7, 21, 14, 14], [14, 14, 7, 21]].all()


def test_an_image_that_has_the_look_already_is_left_alone(flashcnn, model, tmp_path):
    image = handwriting(1)[0][0]
    Image.fromarray(image).save(tmp_path / "ready.png")
    (line,) = flashcnn.json("predict", model, "ready.png", "--show")
    assert np.allclose(line["input"], image.ravel() / 255)
    assert "@@" in flashcnn.run("predict", model, "ready.png", "--show").stdout


def test_clothes_are_not_taken_for_strokes(flashcnn):
    assert "strokes" not in flashcnn.run("data", FASHION / "t10k-images-idx3-ubyte.gz").stdout


def test_bad_and_blank_files_are_reported_and_do_not_stop_the_rest(flashcnn, model, tmp_path):
    directory = write(tmp_path / "all/a.png", "not an image").parent
    Image.new("RGB", (90, 90), "white").save(directory / "b.jpg")
    Image.new("RGBA", (90, 90)).save(directory / "c.png")
    grain = np.random.default_rng(0).normal(0, 6, (90, 90))
    Image.fromarray((np.linspace(120, 220, 90) + grain).astype(np.uint8)).save(directory / "d.png")
    ink_mask("T").save(directory / "e.png")
    run = flashcnn.run("predict", model, "absent.png", "all", "--json", status=1)
    assert [(line["file"], line["label"]) for line in map(json.loads, run.stdout.splitlines())] == [
        ("all/e.png", "T")
    ]
    failures = [line for line in run.stderr.splitlines() if line.startswith("flashcnn: ")]
    assert [line.split(": ")[1] for line in failures] == [
        "absent.png",
        "all/a.png",
        "all/b.jpg",
        "all/c.png",
        "all/d.png",
    ]
    assert all("blank" in line for line in failures[2:])


def test_many_images_keep_their_order_among_other_files(flashcnn, model, tmp_path):
    images, labels = handwriting(70)
    names = [f"{index}.png" for index in range(70)]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(tmp_path / name)
    np.save(tmp_path / "all.npy", images)
    files = [*names[:20], "absent.png", "all.npy", *names[20:]]
    lines = flashcnn.json("predict", model, *files, status=1)
    assert [line["file"] for line in lines] == [*names[:20], *["all.npy"] * 70, *names[20:]]
    alone, together = lines[:20] + lines[90:], lines[20:90]
    assert [line["label"] for line in alone] == list(labels)
    assert np.allclose(*([line["probabilities"] for line in own] for own in (alone, together)))


def test_a_data_set_needs_no_labels_and_may_have_unknown_ones(flashcnn, model, tmp_path):
    images, labels = handwriting(5)
    np.savetxt(tmp_path / "bare.csv", images.reshape(5, -1), "%d", ",")
    np.savez(tmp_path / "other.npz", x=images, y=np.arange(5) / 7)
    np.save(tmp_path / "one.npy", images[0])
    lines = flashcnn.json("predict", model, "bare.csv", "other.npz", "one.npy")
    assert [line["label"] for line in lines] == [*labels, *labels, labels[0]]
    assert [line["index"] for line in lines] == [*range(5), *range(5), 0]
