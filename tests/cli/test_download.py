"""Named data sets, from a server on this machine that has Debian's Fashion-MNIST."""

import gzip
import http.server
import threading
from pathlib import Path

import pytest
from making import FASHION, blobs, idx_bytes, write, write_idx


@pytest.fixture
def mirror(flashcnn):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            original = (FASHION / self.path.removeprefix("/fashion-mnist/")).read_bytes()
            status, body, length = server.reply(original)
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply = [], lambda original: (200, original, None)
        flashcnn.environment["FLASHCNN_MIRROR"] = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_download_is_cached_and_a_corrupt_cache_is_repaired(flashcnn, mirror, tmp_path):
    first = flashcnn.json("data", "fashion-mnist")
    assert [line["count"] for line in first] == [60000, 10000]
    assert flashcnn.json("data", "fashion-mnist") == first
    assert len(mirror.requests) == 4

    write(tmp_path / "cache/flashcnn/fashion-mnist/t10k-labels-idx1-ubyte", "<html>")
    assert flashcnn.json("data", "fashion-mnist") == first
    assert mirror.requests[4:] == ["/fashion-mnist/t10k-labels-idx1-ubyte.gz"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda original: (403, b"no", None), "403"),
        (lambda original: (200, b"<html>Sign in to the Wi-Fi</html>", None), "web page"),
        (lambda original: (200, original[:5000], len(original)), "truncated"),
        (lambda original: (200, original[:5000], None), "truncated"),
        (lambda original: (200, gzip.compress(idx_bytes(blobs(5)[0])), None), "checksum"),
    ],
)
def test_a_bad_download_is_named_and_never_cached(flashcnn, mirror, tmp_path, reply, cause):
    mirror.reply = reply
    run = flashcnn.run("train", "--data", "fashion-mnist", status=1)
    assert cause in run.stderr.splitlines()[-1]
    assert not (tmp_path / "cache").exists()


LIBCURL_NAMES = ["libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4"]


def hide_libcurl(flashcnn, directory):
    """The loader stops at the first file of a name, and cannot load an empty one."""
    flashcnn.environment["LD_LIBRARY_PATH"] = str(directory)
    return {name: write(directory / name, "") for name in LIBCURL_NAMES}


@pytest.mark.parametrize("name", LIBCURL_NAMES)
def test_any_flavour_of_libcurl_downloads(flashcnn, mirror, tmp_path, name):
    library = hide_libcurl(flashcnn, tmp_path / "lib")[name]
    library.write_bytes(next(Path("/usr/lib").glob("*/libcurl*.so.4")).read_bytes())
    assert [line["count"] for line in flashcnn.json("data", "fashion-mnist")] == [60000, 10000]


def test_without_libcurl_the_error_names_the_package(flashcnn, mirror, tmp_path):
    hide_libcurl(flashcnn, tmp_path / "lib")
    assert "install the package libcurl4" in flashcnn.run("data", "fashion-mnist", status=1).stderr
    assert mirror.requests == []


def test_without_mnist_no_other_data_is_substituted(flashcnn):
    run = flashcnn.run("train", status=1)
    assert "cannot download mnist" in run.stderr
    assert run.stdout == ""


@pytest.mark.parametrize(
    ("name", "directory"),
    [("mnist", "mnist"), ("fashion-mnist", "FashionMNIST/raw"), ("mine", "mine")],
)
def test_the_users_own_copy_comes_first(flashcnn, mirror, tmp_path, name, directory):
    write_idx(tmp_path / "data" / directory, blobs(7))
    flashcnn.environment["FLASHCNN_DATA"] = str(tmp_path / "data")
    assert flashcnn.json("data", name)[0]["count"] == 7
    assert mirror.requests == []


def test_an_unknown_name_lists_the_known_ones(flashcnn):
    assert "not one of mnist, fashion-mnist" in flashcnn.error("data", "cifar")
