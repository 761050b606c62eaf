"""Projection methods. A new one is a file and a name in the list below."""

from facesub.methods.base import Method, Training
from facesub.methods.bayesian import Bayesian
from facesub.methods.custom import Custom
from facesub.methods.ica import Ica
from facesub.methods.kernel_lda import KernelLda
from facesub.methods.kernel_pca import KernelPca
from facesub.methods.lda import Lda
from facesub.methods.lpp import Lpp
from facesub.methods.nmf import Nmf
from facesub.methods.pca import Pca
from facesub.methods.pca2d import Pca2d
from facesub.methods.pixels import Pixels
from facesub.methods.projection import Fit, Linear

__all__ = ["METHODS", "Fit", "Linear", "Method", "Training"]

METHODS: list[type[Method]] = [Pixels, Pca, Lda, Ica, Nmf, Pca2d, Lpp, KernelPca, KernelLda, Bayesian, Custom]
