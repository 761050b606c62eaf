"""What can be fitted, enrolled and asked: pipelines, fusions and tuned recognisers, and the model file."""

from facesub.methods import METHODS
from facesub.methods.custom import find_installed
from facesub.recognisers.discriminable import Discriminable
from facesub.recognisers.fusion import Fusion
from facesub.recognisers.pipeline import pipeline_of
from facesub.recognisers.registry import RECIPES

__all__ = ["RECIPES"]

RECIPES.add(*map(pipeline_of, METHODS), pipeline_of(Discriminable), Fusion)
RECIPES.find_installed = lambda name: pipeline_of(method) if (method := find_installed(name)) else None
