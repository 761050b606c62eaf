"""The words for a config's steps, methods and metrics. What has no entry here goes by its own name."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from facesub.options import fold_key

Settings = Mapping[str, Any]

# A phrase takes the options that it names. The rest follow it in brackets. What follows a bar is left out if one
# of its options has no single value.
_KINDS = {
    "align": "alignment by the eyes| to {width}×{height} pixels",
    "mask": "an elliptical mask",
    "equalize": "histogram equalisation",
    "standardize": "standardisation to zero mean and unit variance",
    "resize": "resizing| to {width}×{height} pixels",
    "crop": "cropping| to {width}×{height} pixels",
    "unit_length": "scaling to unit length",
    "mirror": "mirrored copies of the training and gallery images",
    "tan_triggs": "Tan and Triggs' lighting normalisation",
    "gabor": "Gabor magnitudes| at {scales} scales and {orientations} orientations",
    "lbp": "histograms of local binary patterns| of radius {radius} in {grid}×{grid} cells",
    "gradient_orientation": "gradient orientations",
    "despeckle": "removal of speckles",
    "gamma": "gamma correction",
    "subsample": "subsampling",
    "pixel_noise": "noise in a share of {share} of the pixels",
    "block": "a block over a share of {share} of the area",
    "gaussian_noise": "Gaussian noise with a deviation of {sigma} of the grey range",
    "blur": "a Gaussian blur of {sigma} pixels",
    "downsample": "downsampling by a factor of {factor}",
    "shift": "a shift of {pixels} pixels",
    "rotate": "a rotation of {degrees} degrees",
    "eye_jitter": "errors in the eye positions",
    "jpeg": "JPEG compression at quality {quality}",
    "pixels": "direct matching with no projection",
    "pca": "principal component analysis",
    "lda": "linear discriminant analysis",
    "ica": "independent component analysis| in architecture {architecture}",
    "nmf": "non-negative matrix factorisation under the Kullback-Leibler divergence",
    "2dpca": "two-dimensional principal component analysis",
    "lpp": "locality preserving projections",
    "kernel_pca": "kernel principal component analysis",
    "kernel_lda": "kernel discriminant analysis",
    "bayesian": "Moghaddam's Bayesian matching",
    "discriminable": "a choice of the most discriminable components",
    "fusion": "a fusion of standardised distances",
    "custom": "a custom method|, the class {class}",
}
# By option and value, or by option alone with {} for the value. An empty phrase marks what goes without saying.
_OPTIONS = {
    "drop_first=0": "",
    "drop_first": "without the first {} components",
    "energy": "keeping at most {} of the variance",
    "shrinkage=auto": "shrinkage estimated from the training images",
    "shrinkage=0": "no shrinkage",
    "pca_dimensions=auto": "",
    "pca_dimensions=n-c": "after PCA to as many dimensions as training images less subjects",
    "pca_dimensions=n-1": "after PCA to one dimension fewer than training images",
    "pca_dimensions": "after PCA to {} dimensions",
    "scaling=whitened": "whitened axes",
    "scaling=unit": "axes of unit length",
    "solver=infomax": "InfoMax solved by L-BFGS",
    "solver=schedule": "InfoMax on a fixed schedule",
    "solver=fastica": "FastICA",
    "solver=newton": "Newton steps",
    "solver=multiplicative": "multiplicative updates",
    "schedule": "learning rates and sweeps {}",
    "block": "blocks of {} samples",
    "checkpoint=last": "",
    "checkpoint=best_on_probes": "the best checkpoint chosen on the probes",
    "checkpoint_every": "a checkpoint every {} sweeps",
    "max_iterations": "at most {} iterations",
    "graph=neighbours": "a nearest-neighbour graph",
    "graph=subjects": "a graph that joins each subject's images",
    "neighbours": "{} neighbours",
    "kernel=rbf": "a Gaussian kernel",
    "kernel=poly": "a polynomial kernel",
    "kernel=linear": "a linear kernel",
    "gamma=auto": "its scale set from the training images",
    "rule=ml": "the maximum likelihood rule",
    "rule=map": "the maximum a posteriori rule",
    "weights=equal": "equal weights",
    "weights=auto": "weights learned from the training images",
    "rule=sum": "summed",
    "rule=softmin": "combined by their soft minimum",
    "occlusion=yes": "with a term for occlusion",
    "penalty": "an L1 penalty of {}",
    "sigma=0": "",
    "classifier=nearest": "",
    "classifier=class_mean": "matched to each subject's mean",
    "classifier=collaborative": "classified by collaborative representation",
    "classifier=sparse": "classified by sparse representation",
    "normalize=yes": "normalised at each point",
    "root=yes": "square roots taken",
    "dimensions_option": "",
    "options": "{}",
}
_NOUNS = {
    "drop_first": "number of leading components dropped",
    "dimensions": "number of dimensions",
    "pca_dimensions": "number of PCA dimensions",
    "preprocess": "preprocessing",
}
_OWNERS = {"preprocess": "step", "of": "member"}
_METRICS = {
    "l1": "L1",
    "l2": "Euclidean",
    "mahalanobis_l1": "Mahalanobis L1",
    "mahalanobis_l2": "Mahalanobis L2",
    "mahalanobis_cosine": "Mahalanobis cosine",
    "chi2": "χ²",
    "yang": "Yang's column-wise",
    "bayes": "Bayesian",
}
_STRUCTURE = {"kind", "label", "dimensions", "metric", "preprocess", "of", "one_image", "tune", "vary"}


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def words(name: object) -> str:
    return str(name).replace("_", " ")


def value_words(value: Any) -> str:
    """Of a path, only the file's name: its folder is the author's own business."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, list):
        return (
            listed(f"({value_words(item)})" if isinstance(item, list) else value_words(item) for item in value)
            or "none"
        )
    if isinstance(value, dict):
        if "kind" in value:
            return phrase(value)
        return ", ".join(f"{words(key)} {value_words(item)}" for key, item in value.items())
    paths = [kind(str(value)) for kind in (PureWindowsPath, PurePosixPath)]
    return next((path.name for path in paths if path.is_absolute()), str(value))


def _many(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def entries(value: Any) -> list[Settings]:
    """Steps or methods as a list of mappings. What a dotted key sweeps is stored as it was typed."""
    found = [{"kind": entry} if isinstance(entry, str) else entry for entry in _many(value)]
    return [{fold_key(key): item for key, item in entry.items()} for entry in found]


def _swept(settings: Settings) -> dict[str, Any]:
    return {**(settings.get("tune") or {}), **(settings.get("vary") or {})}


def phrase(settings: Settings) -> str:
    """A step, a perturbation or a method as a noun phrase, with its options."""
    kind = fold_key(str(settings.get("kind", "method")))
    head, _, tail = _KINDS.get(kind, words(kind)).partition("|")
    template = head + tail if _fields(tail) <= settings.keys() - _swept(settings).keys() else head
    values = {key: value_words(settings.get(key)) for key in _fields(template)}
    silent = _STRUCTURE | values.keys() | _swept(settings).keys() | _idle(settings)
    options = (_option(key, value) for key, value in settings.items() if key not in silent)
    details = ", ".join(filter(None, options))
    return template.format_map(values) + (f" ({details})" if details else "")


def _fields(template: str) -> set[str]:
    return set(re.findall(r"{(\w+)}", template))


def _idle(settings: Settings) -> set[str]:
    """Options that the other options make void."""

    def may_be(option: str, value: str) -> bool:
        return value in _many(_swept(settings).get(option, settings.get(option)))

    idle = set()
    if not may_be("classifier", "collaborative"):
        idle |= {"ridge"}
    if not may_be("classifier", "sparse"):
        idle |= {"penalty", "occlusion"}
    if settings.get("kind") == "ica" and not may_be("solver", "schedule"):
        idle |= {"schedule", "block", "checkpoint"}
    if not may_be("checkpoint", "best_on_probes"):
        idle |= {"checkpoint_every"}
    if "kernel" in settings and not may_be("kernel", "poly"):
        idle |= {"degree"}
    if settings.get("graph") == "subjects":
        idle |= {"neighbours"}
    return idle


def _option(key: str, value: Any) -> str:
    if value is None or value is False or value in ([], {}):
        return ""
    text = value_words(value)
    if f"{key}={text}" in _OPTIONS:
        return _OPTIONS[f"{key}={text}"]
    return _OPTIONS[key].format(text) if key in _OPTIONS else f"{words(key)} {text}"


def method_phrase(method: Settings) -> str:
    """A method with its own steps and what was tuned or varied, and the methods that it is made of."""
    text = phrase(method)
    if steps := entries(method.get("preprocess")):
        text += f" after {listed(map(phrase, steps))}"
    if tuned := method.get("tune"):
        text += f", with the {_choices(tuned, 'or')} chosen by cross-validation on the training images"
    if varied := method.get("vary"):
        text += f", run once for each {_choices(varied, 'and')}"
    members = entries(method.get("of"))
    if len(members) == 1:
        text += f", taken from {_member(members[0])}"
    elif members:
        text += ", from " + "; ".join(f"({number}) {_member(member)}" for number, member in enumerate(members, 1))
    return text


def _choices(options: Settings, conjunction: str) -> str:
    """Such as "shrinkage (0.1 or 0.5)"."""
    return listed(
        f"{option_words(option)} ({listed(map(_choice, _many(values)), conjunction)})"
        for option, values in options.items()
    )


def _choice(value: Any) -> str:
    """A list among the values is a chain of steps, or else of numbers."""
    if not isinstance(value, list):
        return value_words(value)
    if all(isinstance(part, str | dict) for part in value):
        return " then ".join(map(phrase, entries(value))) or "none"
    return "/".join(map(value_words, value))


def option_words(option: str) -> str:
    """Of a dotted key such as preprocess.0.gamma, "gamma of step 1"."""
    *path, last = option.split(".")
    owners = [f"{_OWNERS.get(key, words(key))} {int(n) + 1}" for key, n in pairwise(path) if n.isdecimal()]
    return " of ".join([_NOUNS.get(last, words(last)), *reversed(owners)])


def _member(method: Settings) -> str:
    parts = [method_phrase(method)]
    if numbers := [number for number in _many(method.get("dimensions")) if isinstance(number, int)]:
        parts.append(dimensions_phrase(numbers))
    if metrics := _many(method.get("metric")):
        parts.append(metrics_phrase(metrics))
    return ", ".join(parts)


def dimensions_phrase(dimensions: Iterable[int]) -> str:
    numbers = sorted(set(dimensions))
    if len(numbers) > 4:
        return f"at {len(numbers)} numbers of dimensions from {numbers[0]:,} to {numbers[-1]:,}"
    return f"at {listed(f'{number:,}' for number in numbers)} {'dimension' if numbers == [1] else 'dimensions'}"


def metrics_phrase(metrics: Iterable[str]) -> str:
    names = [_METRICS.get(metric, words(metric)) for metric in metrics]
    return f"with {listed(names)} {'distance' if len(names) == 1 else 'distances'}"
