"""Exactly what was run, in words that can go into a paper."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from facesub.core.errors import count
from facesub.core.grouping import grouped
from facesub.protocols.base import PROBES
from facesub.results.records import Run

_COMMON = {"kind", "label", "dimensions", "metric"}
_NAMES = {"tune": "chosen by five-fold validation on the training images from"}
_SCHEDULE = {"schedule", "block", "checkpoint", "checkpoint_every"}


def _words(value: Any) -> str:
    if isinstance(value, list):
        nested = any(isinstance(item, list | dict) for item in value)
        return f"[{'; '.join(map(_words, value))}]" if nested else ", ".join(map(_words, value))
    if not isinstance(value, dict):
        # Only a file's name: its folder is the author's own business.
        return PurePath(value).name if isinstance(value, str) and PurePath(value).is_absolute() else str(value)
    idle = {"kind", "label"} | ({"ridge"} if value.get("classifier") != "collaborative" else set())
    idle |= _SCHEDULE if value.get("solver", "schedule") != "schedule" else set()
    idle |= value.get("tune", {}).keys()
    idle |= {"classifier"} if value.get("classifier") == "nearest" else set()
    options = "; ".join(
        f"{_NAMES.get(key, str(key)).replace('_', ' ')} {_words(item)}"
        for key, item in value.items()
        if key not in idle and item not in ([], {})
    )
    return f"{value['kind']}{f' ({options})' * bool(options)}" if "kind" in value else f"({options})"


def _span(numbers: Iterable[int]) -> str:
    low, *_, high = sorted([*numbers] * 2)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def methods_paragraph(run: Run, picked: bool) -> str:
    config, data, splits = run.config, run.data, run.splits
    steps = ", then ".join(map(_words, config["preprocess"]))
    sizes_by_set = {name: _span(len(split.probes[name]) for split in splits) for name in splits[0].probes}
    probes = ", ".join(f"{size} {'' if name == PROBES else f'{name} '}probes" for name, size in sizes_by_set.items())
    methods = []
    for label, outcomes in grouped(run.outcomes, lambda outcome: outcome.cell.method).items():
        options = next(method for method in config["method"] if method["label"] == label)
        described = _words({key: value for key, value in options.items() if key == "kind" or key not in _COMMON})
        sizes = sorted({outcome.dimensions for outcome in outcomes})
        dimensions = _words(sizes) if len(sizes) <= 4 else f"{_span(sizes)} ({len(sizes)} sizes)"
        metrics = _words(list(dict.fromkeys(outcome.cell.metric for outcome in outcomes)))
        metrics = metrics.replace("chosen", "as tuned")
        named = f"{label}: " if label != options["kind"] else ""
        methods.append(f"{named}{described}, with dimensions {dimensions} and distance {metrics}")
    sentences = [
        f"We used {count(len(data.names), 'image')} of {count(len(data.subjects), 'subject')} from {data.title}.",
        data.credit and f"Data: {data.credit}.",
        f"Each image went through {steps}." if steps else "The images had no common preprocessing.",
        f"The protocol was {_words(config['protocol'])} with seed {config['seed']},",
        f"which gave {count(len(splits), 'split')} with {_span(len(s.training) for s in splits)} training images,",
        f"{_span(len(s.gallery) for s in splits)} gallery images and {probes}.",
        f"There were also {count(len(splits[0].impostors), 'impostor probe')}." if len(splits[0].impostors) else "",
        "Each probe was left out of training and gallery in turn." if splits[0].leave_out else "",
        "Some probes occurred in the training set or the gallery." if run.overlap else "",
        "Every method was fitted on the training images alone, and all saw the same splits.",
        f"The methods were as follows. {'. '.join(methods)}.",
        "Some of the results shown were chosen on the probes." if picked else "",
        "A probe was given the nearest enrolled subject, and ties counted as errors.",
        f"The run used facesub {run.provenance['versions']['facesub']}.",
        f"The data's fingerprint is {data.fingerprint[:16]}.",
    ]
    return " ".join(filter(None, sentences))
