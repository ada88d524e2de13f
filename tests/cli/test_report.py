import base64
import io
import re
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

import numpy as np
import pytest
from making import blobs, safetensors_bytes
from PIL import Image

CONV = "conv(4,3) relu maxpool(2) flatten dropout(0.5) dense(3)"


class Page(HTMLParser):
    """The page as a tree. It fails on a tag that is left open or that closes another."""

    def __init__(self, file):
        super().__init__()
        self.builder, self.open = ET.TreeBuilder(), []
        self.feed(file.read_text(encoding="utf-8"))
        assert not self.open
        self.root = self.builder.close()

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        self.open.append(tag)
        if tag in ("img", "meta"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)

    def all(self, section, path):
        return self.root.findall(f".//section[@id='{section}']//{path}")


def text(element):
    return "".join(element.itertext())


def pixels(img):
    png = base64.b64decode(img.get("src").removeprefix("data:image/png;base64,"), validate=True)
    return np.asarray(Image.open(io.BytesIO(png))).astype(int)


@pytest.fixture
def report(flashcnn, tmp_path):
    def write(*flags):
        flashcnn.run("report", "model", "--out", "page.html", *flags)
        return Page(tmp_path / "page.html")

    return write


def train(flashcnn, data, model, *flags):
    return flashcnn.json("train", "--data", data, "--model", model, "--out", "model", *flags)


def test_the_figures_are_those_of_train_and_eval(flashcnn, data, report):
    *epochs, _ = train(flashcnn, data, CONV, "--epochs", 3, "--validation", 0.25)
    (evaluated,) = flashcnn.json("eval", "model")
    page = report()
    assert [text(code) for code in page.all("model", "code")] == ["input", *CONV.split()]
    table = [[text(cell) for cell in row] for row in page.all("training", "tr")[1:]]
    assert [(row[2], row[3], row[4]) for row in table] == [
        (
            f"{epoch['loss']:.4f}",
            f"{round(72 * (1 - epoch['train_accuracy']))} of 72",
            f"{epoch['validation_loss']:.4f}",
        )
        for epoch in epochs
    ]
    curve = page.all("training", "g[@class='training']/polyline")[0].get("points").split()
    downwards = [float(corner.split(",")[1]) for corner in curve]
    assert np.corrcoef(downwards, [epoch["loss"] for epoch in epochs])[0, 1] < -0.9
    matrix = [[int(text(td) or 0) for td in row[1:-1]] for row in page.all("confusion", "tr")[1:]]
    assert matrix == evaluated["confusion"]
    (line,) = flashcnn.json("report", "model", "--out", "page.html")
    assert (line["accuracy"], line["count"]) == (evaluated["accuracy"], 30)


def test_misclassifications_are_shown_from_the_most_confident_down(flashcnn, data, report):
    train(flashcnn, data, "logistic", "--epochs", 0)
    images, labels = blobs(30, seed=1)
    wrong = [p for p in flashcnn.json("predict", "model", data) if p["label"] != labels[p["index"]]]
    wrong.sort(key=lambda line: -max(line["probabilities"]))
    shown = report().all("mistakes", "img")
    assert len(shown) > 5
    assert np.array_equal(
        [pixels(img)[..., 0] for img in shown], [images[line["index"]] for line in wrong[:24]]
    )


def test_linear_weights_are_orange_above_zero_and_blue_below(flashcnn, data, report, tmp_path):
    weights = np.random.default_rng(0).choice([-1, 0, 1], (3, 64)).astype(np.float32)
    (tmp_path / "start").write_bytes(safetensors_bytes({"1.weight": weights}))
    train(flashcnn, data, "flatten dense(3,bias=0)", "--init", "start", "--epochs", 0)
    maps = np.array([pixels(img) for img in report().all("weights", "img")])
    red_over_blue = maps[..., 0] - maps[..., 2]
    assert np.array_equal(np.sign(np.trunc(red_over_blue / 30)), weights.reshape(3, 8, 8))


@pytest.mark.parametrize("flags", [("--index", 7), ("--image", "more.npz", "--index", 1)])
def test_the_chosen_image_goes_through_every_layer(flashcnn, data, report, tmp_path, flags):
    images, labels = blobs(30, seed=1)
    np.savez(tmp_path / "more.npz", x=images[6:9], y=labels[6:9])
    train(flashcnn, data, CONV)
    page = report(*flags)
    *stages, verdict = page.all("journey", "ol[@class='card journey']/li")
    pictures = [np.array([pixels(img)[..., 0] for img in stage.iter("img")]) for stage in stages]
    assert np.array_equal(pictures[0][0], images[7])
    sizes = [(4, 6, 6), (4, 6, 6), (4, 3, 3), (1, 1, 36), (1, 1, 36), (1, 1, 3)]
    assert [picture.shape for picture in pictures[1:]] == sizes
    expected = flashcnn.json("predict", "model", data)[7]["probabilities"]
    shown = {int(text(bar[0])): float(text(bar[1])[:-1]) / 100 for bar in verdict.iterfind("ol/li")}
    assert shown == pytest.approx(dict(enumerate(expected)), abs=1e-4)
    assert [pixels(img).shape for img in page.all("weights", "img")] == [(3, 3, 3)] * 4


def test_names_stay_text_and_the_page_stands_alone(flashcnn, report, tmp_path):
    names = ["<script>a", "b' onload='x", 'c" & <b>é']
    images, labels = blobs(12)
    np.savez(tmp_path / "<i>.npz", x=images, y=np.array(names)[labels])
    Image.fromarray(images[0]).save(tmp_path / "<u>\udce9.png")
    train(flashcnn, "<i>.npz", "logistic")
    page = report("--title", "</title><hr>{}", "--image", "<u>\udce9.png")
    assert text(page.root.find(".//h1")) == "</title><hr>{}"
    assert [text(caption) for caption in page.all("weights", "figcaption")] == names
    assert "<i>.npz" in text(page.root)
    assert page.all("journey", "img")[0].get("alt") == "<u>é.png"
    assert str(tmp_path) not in text(page.root)
    for element in page.root.iter():
        assert element.tag not in ("script", "link", "hr", "u")
        assert "onload" not in element.attrib
        assert re.match("#|data:", element.get("src", element.get("href", "#")))


@pytest.mark.parametrize(
    ("model", "shape", "classes", "flags"),
    [
        ("conv(2000,3) relu maxpool(6) flatten dense(3)", (8, 8), 3, ("--epochs", 0)),
        ("logistic", (8, 8), 3000, ("--epochs", 0)),
        ("avgpool(50) flatten dense(2)", (600, 500), 2, ("--epochs", 0)),
        ("flatten dense(1)", (8, 8), 2, ("--loss", "sigmoid", "--epochs", 1000)),
        ("conv(3,8)", (8, 8), 3, ("--epochs", 0)),
    ],
)
def test_an_unusual_model_gives_a_small_page(
    flashcnn, report, tmp_path, model, shape, classes, flags
):
    images, _ = blobs(2 * classes, shape)
    labels = np.arange(len(images)) % classes
    np.savez(tmp_path / "data.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    train(flashcnn, "data.npz", model, *flags)
    assert len(list(report().root.iter())) < 3000
    assert (tmp_path / "page.html").stat().st_size < 1_000_000


def test_a_failure_loses_nothing(flashcnn, data, tmp_path, file_size_limit):
    train(flashcnn, data, "logistic")
    write = ("report", "model", "--out", "page.html")
    flashcnn.run(*write, "--title", "Old")
    old = (tmp_path / "page.html").read_text()
    assert "--out is required" in flashcnn.error("report", "model", status=2)
    assert "would replace model" in flashcnn.error("report", "model", "--out", "./model", status=2)
    assert "30 is not from 0 to 29" in flashcnn.error(*write, "--index", 30, status=2)
    assert "absent.png" in flashcnn.error(*write, "--image", "./absent.png")
    assert "page.html" in flashcnn.run(*write, status=1, **file_size_limit(1000)).stderr
    assert (tmp_path / "page.html").read_text() == old
    flashcnn.run("eval", "model")
