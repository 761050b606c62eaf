"""Preprocessing steps, applied to each image in order."""

from typing import Annotated

from facesub.options import Many, Registry
from facesub.preprocess.base import Step
from facesub.preprocess.despeckle import Despeckle
from facesub.preprocess.gabor import Gabor
from facesub.preprocess.geometry import Align, Crop, Mask, Mirror, Resize
from facesub.preprocess.gradient_orientation import GradientOrientation
from facesub.preprocess.intensity import Equalize, Gamma, Standardize, UnitLength
from facesub.preprocess.lbp import Lbp
from facesub.preprocess.subsample import Subsample
from facesub.preprocess.tan_triggs import TanTriggs

STEPS = Registry[Step](
    "step",
    Align,
    Mask,
    Equalize,
    Standardize,
    Resize,
    Subsample,
    Crop,
    UnitLength,
    Mirror,
    TanTriggs,
    Gabor,
    Lbp,
    Gamma,
    Despeckle,
    GradientOrientation,
)
StepList = Many[Annotated[Step, STEPS]]
