"""Leave-one-out on ORL with scikit-learn in single precision. It uses nothing of facesub.

Usage: peer_folds.py att_faces.zip pca|lda SVD_SOLVER JOBS. Prints how many of the 400 images are recognised.
A fold on each core, with one BLAS thread, is several times faster than a loop with all cores in BLAS.
"""

import sys
import zipfile

import numpy as np
from joblib import parallel_config
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline


def main(archive, method, solver, jobs):
    with zipfile.ZipFile(archive) as files:
        faces = [Image.open(files.open(f"s{i // 10 + 1}/{i % 10 + 1}.pgm")) for i in range(400)]
        x = np.array(faces, np.float32).reshape(400, -1)
    steps = [PCA(40, svd_solver=solver, random_state=0)]
    if method == "lda":
        steps.append(LinearDiscriminantAnalysis())
    pipeline = make_pipeline(*steps, KNeighborsClassifier(1))
    with parallel_config("loky", inner_max_num_threads=1):
        hits = cross_val_score(pipeline, x, np.arange(400) // 10, cv=LeaveOneOut(), n_jobs=int(jobs))
    print(int(hits.sum()))


if __name__ == "__main__":
    main(*sys.argv[1:])
