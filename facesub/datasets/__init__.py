"""Data sets: each lists its images and their subjects."""

from facesub.datasets.array import ArrayFile
from facesub.datasets.base import Dataset
from facesub.datasets.features import Features
from facesub.datasets.feret import Feret
from facesub.datasets.folder import Folder
from facesub.datasets.listed import Listed
from facesub.datasets.orl import Orl
from facesub.datasets.synthetic import Synthetic
from facesub.options import Registry

DATASETS = Registry[Dataset]("data set", Orl, Feret, Synthetic, Folder, Listed, ArrayFile, Features)
