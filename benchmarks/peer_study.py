"""One split of the ORL dimension study as a scikit-learn and picard script. It uses nothing of facesub.

NMF is in single precision and PCA in double, as in facesub. picard always computes in double.

Usage: peer_study.py att_faces.zip gallery.npy
"""

import json
import sys
import warnings
import zipfile

import numpy as np
from picard import picard
from picard.densities import Tanh
from PIL import Image
from sklearn.decomposition import NMF, PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier


def unmixing(mixtures):
    x = mixtures - mixtures.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(np.cov(x))
    z = 2 * (vectors / np.sqrt(values)) @ vectors.T
    options = {"ortho": False, "extended": False, "whiten": False, "w_init": np.eye(len(x)), "tol": 1e-4}
    return picard(z @ x, fun=Tanh({"alpha": 0.5}), **options)[1] @ z


def main(archive, gallery):
    with zipfile.ZipFile(archive) as files:
        x = np.array([Image.open(files.open(f"s{s}/{i}.pgm")) for s in range(1, 41) for i in range(1, 11)], float)
    x, labels, gallery = x.reshape(400, -1), np.arange(400) // 10, np.load(gallery)
    single = x.astype(np.float32)
    probes = np.setdiff1d(np.arange(400), gallery)
    pca = PCA(200, svd_solver="full").fit(x[gallery])
    r = pca.transform(x)
    fisher = LinearDiscriminantAnalysis(solver="eigen").fit(r[gallery], labels[gallery]).scalings_
    fisher /= np.linalg.norm(fisher, axis=0)
    rates, divergences = {}, []
    for m in range(4, 25, 2):
        nmf = NMF(m, solver="mu", beta_loss="kullback-leibler", random_state=0).fit(single[gallery])
        divergences.append(float(nmf.reconstruction_err_) ** 2 / 2)
        features = {
            "pca": r[:, :m],
            "fisherfaces": r @ fisher[:, :m],
            "ica1": r[:, :m] @ np.linalg.inv(unmixing(pca.components_[:m])),
            "ica2": r[:, :m] @ unmixing(r[gallery, :m].T).T,
            "nmf": nmf.transform(single) * nmf.components_.sum(axis=1),
        }
        for name, f in features.items():
            nearest = KNeighborsClassifier(1).fit(f[gallery], labels[gallery])
            rates.setdefault(name, []).append(nearest.score(f[probes], labels[probes]))
    print(json.dumps([rates, divergences]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
