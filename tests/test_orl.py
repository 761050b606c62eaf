"""The ORL data set, and Liu's study on it."""

import hashlib
import shutil
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from PIL import Image
from sklearn.decomposition import PCA, non_negative_factorization
from sklearn.neighbors import KNeighborsClassifier

import facesub
from benchmarks.peer_study import unmixing
from facesub.datasets import orl as module
from tests.support import ROOT, error, run


@pytest.mark.parametrize("dimensions", [9, 40, 239])
def test_pca_decides_every_probe_as_scikit_learn_does(orl, orl_pixels, dimensions):
    metrics = {"l1": "manhattan", "l2": "euclidean", "cosine": "cosine"}
    finished = run(dataset=orl, protocol={"repeats": 1}, dimensions=dimensions, metric=list(metrics))
    x, labels, split = orl_pixels.reshape(400, -1).astype(float), np.arange(400) // 10, finished.splits[0]
    features = PCA(dimensions, svd_solver="full").fit(x[split.training]).transform(x)
    for outcome in finished.outcomes:
        peer = KNeighborsClassifier(1, metric=metrics[outcome.cell.metric]).fit(
            features[split.gallery], labels[split.gallery]
        )
        nearest = split.gallery[peer.kneighbors(features[split.probes["probes"]])[1][:, 0]]
        assert np.array_equal(np.where(finished.hits(outcome), outcome.matches.mate, outcome.matches.rival), nearest)


def mean_rates(finished):
    cells = {(row["method"], row["subjects"]) for row in finished.rates()}
    return {
        cell: 100 * np.mean([r["rate"] for r in finished.rates() if (r["method"], r["subjects"]) == cell])
        for cell in cells
    }


def nearest_neighbour_hits(features, split):
    labels, probes = np.arange(400) // 10, split.probes["probes"]
    peer = KNeighborsClassifier(1).fit(features[split.gallery], labels[split.gallery])
    return peer.predict(features[probes]) == labels[probes]


def test_each_unstated_choice_of_lda_decides_every_probe_as_scipy_does(orl, orl_pixels):
    choices = {"singular": (200, 0, "whitened"), "fisherfaces": (200, 0, "unit"), "halfway": (239, 0.5, "whitened")}
    methods = [
        {"kind": "lda", "label": label, "pca_dimensions": kept, "shrinkage": shrinkage, "scaling": scaling}
        for label, (kept, shrinkage, scaling) in choices.items()
    ]
    finished = run(dataset=orl, protocol={"repeats": 1}, method=methods, dimensions=9)
    x, (split,) = orl_pixels.reshape(400, -1).astype(float), finished.splits
    coefficients = PCA(239, svd_solver="full").fit(x[split.training]).transform(x)
    for outcome, (kept, shrinkage, scaling) in zip(finished.outcomes, choices.values(), strict=True):
        y = coefficients[split.training, :kept]
        means = y.reshape(40, 6, -1).mean(axis=1).repeat(6, axis=0)
        within = (y - means).T @ (y - means)
        within = (1 - shrinkage) * within + shrinkage * np.trace(within) / kept * np.eye(kept)
        axes = scipy.linalg.eigh(means.T @ means, within)[1][:, -9:]
        if scaling == "unit":
            axes /= np.linalg.norm(axes, axis=0)
        assert np.array_equal(finished.hits(outcome), nearest_neighbour_hits(coefficients[:, :kept] @ axes, split))
    singular, fisherfaces, halfway = (row["rate"] for row in finished.rates())
    assert singular < fisherfaces < halfway


def test_default_lda_is_as_good_as_the_best_fixed_shrinkage(orl):
    assert mean_rates(run(dataset=orl, protocol={"repeats": 20}, method="lda", dimensions=9))["lda", 40] >= 95.5


@pytest.mark.filterwarnings("ignore")
def test_table_1_agrees_with_picard_and_scikit_learn_on_the_same_split(orl, orl_pixels):
    settings = ["protocol={gallery_per_subject: 6, repeats: 1}"]
    finished = facesub.run(ROOT / "configs/orl_table1.yaml", data=orl["root"], settings=settings)
    found = {outcome.cell.method: finished.hits(outcome) for outcome in finished.outcomes}
    x, (split,) = orl_pixels.reshape(400, -1).astype(float), finished.splits
    pca = PCA(9, svd_solver="full").fit(x[split.training])
    r = pca.transform(x)
    independent = {
        "pca": r,
        "ica1": r @ np.linalg.inv(unmixing(pca.components_)),
        "ica2": r @ unmixing(r[split.training].T).T,
    }
    for method, features in independent.items():
        assert np.count_nonzero(found[method] != nearest_neighbour_hits(features, split)) <= 1
    # NMF has many minima, so the peer encodes the images with our basis.
    nmf = facesub.fit(ROOT / "configs/orl_table1.yaml", data=orl["root"], settings=[*settings, "method=nmf"])
    basis = nmf.recogniser.projection.basis().astype(np.float32)
    options = {"update_H": False, "solver": "mu", "beta_loss": "kullback-leibler", "tol": 0, "max_iter": 150}
    codes = non_negative_factorization(x.astype(np.float32), H=basis, n_components=9, **options)[0]
    assert np.count_nonzero(found["nmf"] != nearest_neighbour_hits(codes, split)) <= 2
    assert found["nmf"].mean() > found["pca"].mean() - 0.08
    assert finished.provenance["converged"]


def test_an_unpacked_copy_is_orl_only_with_the_official_pixels(orl):
    with zipfile.ZipFile(orl["root"]) as archive:
        archive.extractall("copy/att_faces")
    assert run(dataset={"kind": "orl", "root": "copy"}).data.fingerprint == run(dataset=orl).data.fingerprint
    pixels = np.array(Image.open("copy/att_faces/s7/3.pgm"))
    pixels[5, 5] += 1
    Image.fromarray(pixels).save("copy/att_faces/s7/3.pgm")
    assert "kind: folder" in error(dataset={"kind": "orl", "root": "copy"})
    assert len(run(dataset={"kind": "folder", "root": "copy"}).data.names) == 400
    shutil.rmtree("copy/att_faces/s40")
    assert "it lacks s40/1.pgm" in error(dataset={"kind": "orl", "root": "copy"})


@pytest.fixture
def server(monkeypatch):
    """A loopback server, with an empty data folder to download into."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found.requests += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(found.body)

    monkeypatch.setenv("FACESUB_DATA", "data")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as found:
        found.requests, found.url = 0, f"http://127.0.0.1:{found.server_port}/att_faces.zip"
        threading.Thread(target=found.serve_forever, args=(0.01,), daemon=True).start()
        yield found
        found.shutdown()


def test_it_is_downloaded_once(server, orl, cli):
    server.body = Path(orl["root"]).read_bytes()
    assert cli("data", "fetch", "orl", "--url", server.url).stdout.strip().endswith("data/orl/att_faces.zip")
    assert len(run(dataset={"kind": "orl", "url": server.url}).data.names) == 400
    assert server.requests == 1
    assert hashlib.sha256(Path("data/orl/att_faces.zip").read_bytes()).hexdigest() == module.ARCHIVE_SHA256


def test_a_wrong_download_is_not_kept(server):
    server.body = b"<html>moved</html>"
    assert "checksum is wrong" in error(dataset={"kind": "orl", "url": server.url})
    assert not list(Path("data/orl").iterdir())


def test_offline_the_message_says_where_the_file_goes_and_offers_the_demo(server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        text = error(dataset={"kind": "orl", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}/att_faces.zip"})
    assert str(Path("data/orl/att_faces.zip").resolve()) in text
    assert "make demo" in text


def test_the_best_recipe_halves_ldas_error(orl):
    best = facesub.run(
        ROOT / "configs/best.yaml", data=orl["root"], settings=["protocol={gallery_per_subject: 2, repeats: 3}"]
    )
    lda = run(
        dataset=orl, protocol={"gallery_per_subject": 2, "repeats": 3}, method="lda", dimensions="all", metric="cosine"
    )
    assert 100 - mean_rates(best)["best", 40] < (100 - mean_rates(lda)["lda", 40]) / 2
