"""Exactly what was run, in words that can go into a paper."""

from collections.abc import Iterable, Iterator, Sequence

from facesub.core.caveats import ON_PROBES
from facesub.core.errors import count
from facesub.core.grouping import grouped
from facesub.protocols.base import PROBES
from facesub.recognisers.fusion import FEW_IMAGES
from facesub.reports import prose
from facesub.reports.prose import Settings, listed, value_words
from facesub.reports.study import Study
from facesub.reports.verdicts import TEST_NAMES
from facesub.results.entries import Entry, is_sweep
from facesub.results.private import without_folders
from facesub.results.records import Run
from facesub.significance.comparison import SUBJECT_T

# Metrics that only stand in for a method's own way of scoring.
_NO_METRIC = {"fused", "chosen", "residual"}
_VALUES_UP_TO = 6


def methods_paragraph(study: Study) -> str:
    (run,) = study.runs
    sentences = [*_data(run), *_protocol(run), *_methods(study), *_statistics(study)]
    sentences.append(
        f"The experiment was run with facesub {run.provenance['versions']['facesub']} and the random seed "
        f"{run.config['seed']}, on data with the fingerprint {run.data.fingerprint[:16]}."
    )
    return " ".join(sentences)


def _span(numbers: Iterable[int]) -> str:
    every = sorted(numbers)
    return f"{every[0]:,}" if every[0] == every[-1] else f"{every[0]:,} to {every[-1]:,}"


def _data(run: Run) -> Iterator[str]:
    data, dataset = run.data, run.config["dataset"]
    noun = "precomputed feature vector" if dataset["kind"] == "features" else "image"
    source = without_folders(data.title)
    if not data.credit:
        source = f"the data set “{source}”"
    elif not data.synthetic:
        source += f" [{without_folders(data.credit)}]"
    yield f"We used {count(len(data.names), noun)} of {count(len(data.subjects), 'subject')} from {source}."
    if (fewest := dataset.get("min_images") or 0) > 1:
        yield f"Subjects with fewer than {fewest} images were left out."
    if dataset.get("eyes") == "auto":
        yield "Faces and eyes were located automatically with the YuNet detector."
    if steps := run.config["preprocess"]:
        yield f"Preprocessing consisted of {listed(map(prose.phrase, steps))}."


def _protocol(run: Run) -> Iterator[str]:
    splits = run.splits
    yield _design(run.config["protocol"], run)
    if len(enrolled := sorted({split.subjects for split in splits})) > 1:
        yield f"This was done for the first {value_words(enrolled)} subjects."
    elif enrolled[0] < len(run.data.subjects):
        yield f"Of the subjects, {enrolled[0]:,} were enrolled."
    if not splits[0].leave_out:
        spoiled = {condition.probe_set for condition in run.conditions if condition.get("perturbation")}
        probes = [_probes(run, name) for name in splits[0].probes if name not in spoiled]
        training = _span(len(split.training) for split in splits)
        gallery = _span(len(split.gallery) for split in splits)
        start = "Each split had" if len(splits) > 1 else "This gave"
        yield f"{start} {listed([f'{training} training images', f'{gallery} gallery images', *probes])}."
    if len(splits[0].impostors):
        impostors = _span(len(split.impostors) for split in splits)
        yield f"A further {impostors} probes showed subjects who were not enrolled."
    if run.overlap:
        yield "Some probes also occurred in the training set or the gallery."
    if perturbations := run.config.get("perturb"):
        kinds = ", or by ".join(map(prose.phrase, perturbations))
        yield f"The probes were also tested after being spoiled, before preprocessing, by {kinds}."


def _probes(run: Run, name: str) -> str:
    number = _span(len(split.probes[name]) for split in run.splits)
    return f"{number} probes" if name == PROBES else f"{number} probes in the set {name}"


def _design(protocol: Settings, run: Run) -> str:
    kind = protocol["kind"]
    per_subject = protocol.get("gallery_per_subject")
    images = f"{value_words(per_subject)} {'image' if per_subject == [1] else 'images'} of each subject"
    roles = "for training and as the gallery, and the rest were probes"
    match kind:
        case "random":
            each = "In one split" if protocol["repeats"] == 1 else f"In each of {protocol['repeats']} splits"
            return f"{each}, {images} drawn at random served {roles}."
        case "first":
            return f"The first {images} served {roles}."
        case "kfold":
            return (
                f"Each subject's images were dealt into {protocol['folds']} folds. Each fold served once as the "
                "probes, with the others for training and as the gallery."
            )
        case "leave_one_out":
            return "Each image served once as the probe, with all the others for training and as the gallery."
        case "feret":
            training = protocol["training"]
            source = "random gallery images" if isinstance(training, int) else "a given list of images"
            return f"We followed FERET's standard gallery and probe sets, and trained on {source}."
        case "lists":
            return "The training images, the gallery and the probes were given by fixed lists."
        case "splits":
            return f"In {count(len(run.splits), 'given split')}, some images served {roles}."
        case "select":
            return _selection(protocol)
    return f"The images were divided by the protocol {prose.phrase(protocol)}."


def _selection(protocol: Settings) -> str:
    parts = [f"The gallery held the images with {_criteria(protocol['gallery'])}"]
    if training := protocol.get("training"):
        parts.append(f"training used those with {_criteria(training)}")
    for name, selection in (protocol.get("probes") or {}).items():
        owner = "the probes were" if name == PROBES else f"the probe set {name} held"
        parts.append(f"{owner} those with {_criteria(selection)}")
    return f"{'; '.join(parts)}."


def _criteria(selection: Settings) -> str:
    criteria = []
    for attribute, values in selection.items():
        if not isinstance(values, list):
            criteria.append(f"{attribute} {value_words(values).replace(', to', ' to')}")
        elif len(values) > _VALUES_UP_TO:
            criteria.append(f"one of {len(values)} values of {attribute}")
        else:
            criteria.append(f"{attribute} {listed(map(value_words, values), 'or')}")
    return " and ".join(criteria)


def _methods(study: Study) -> Iterator[str]:
    settings = {method["label"]: method for method in study.runs[0].config["method"]}
    families = grouped(study.entries, lambda entry: str(entry.cell.get("family") or entry.cell.method))
    setups = {label: _setup(entries) for label, entries in families.items()}
    shared = len(families) > 1 and len(set(setups.values())) == 1
    for label in families:
        text = _method(settings[label], study.runs[0])
        if setups[label] and not shared:
            text += f". It was tested {setups[label]}"
        yield f"The method “{label}” was {text}."
    if shared and (setup := next(iter(setups.values()))):
        yield f"Each was tested {setup}."
    if len(families) > 1:
        yield "Every method was fitted on the training images alone, and all saw the same splits."
    else:
        yield "It was fitted on the training images alone."


def _method(method: Settings, run: Run) -> str:
    """A fusion may have a stand-in for training sets with about one image of each subject."""
    own = prose.method_phrase(method)
    if not (stand_in := method.get("one_image")):
        return own
    images = {len(split.training) / len(set(run.data.labels[split.training].tolist())) for split in run.splits}
    if min(images) >= FEW_IMAGES:
        return own
    steps = prose.entries(method.get("preprocess")) + prose.entries(stand_in.get("preprocess"))
    other = prose.method_phrase(stand_in | {"preprocess": steps})
    if max(images) < FEW_IMAGES:
        return other
    return f"{own}. With about one training image of each subject, its place was taken by {other}"


def _setup(entries: Sequence[Entry]) -> str:
    """The dimensions and the metrics at which a method was tested."""
    used = [outcome.dimensions for entry in entries for outcome in entry.outcomes]
    if all(isinstance(entry.cell.dimensions, int) for entry in entries):
        parts = [prose.dimensions_phrase(used)]
    else:
        parts = [f"at {_span(used)} dimensions"]
    metrics = dict.fromkeys(entry.cell.metric for entry in entries)
    if named := [metric for metric in metrics if metric not in _NO_METRIC]:
        parts.append(prose.metrics_phrase(named))
    return ", ".join(parts)


def _statistics(study: Study) -> Iterator[str]:
    yield "A probe counted as correct at rank 1 if its own subject was the best match, and ties counted as errors."
    if any(len(entry.positions) > 1 for entry in study.entries):
        yield "Rates are means over the splits."
    if is_sweep(study.entries):
        yield "Where a method's best number of dimensions is quoted, it was chosen on the probes."
    elif any(ON_PROBES in entry.caveats for entry in study.entries):
        yield "Some of the results shown were chosen on the probes."
    if tests := dict.fromkeys(c.test for c in study.comparisons):
        conditions = len(study.columns) * len(study.ranks)
        holm = ", with Holm's adjustment for multiple comparisons" if len(study.comparisons) > conditions else ""
        level = f"{100 * study.settings.alpha:g}%"
        yield f"Differences were tested at the {level} level by {listed(TEST_NAMES[test] for test in tests)}{holm}."
        if SUBJECT_T in tests:
            yield "The subject-level test takes subjects, not probes, as its independent units."
