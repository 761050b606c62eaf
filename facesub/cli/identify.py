"""facesub identify"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facesub.cli import shared

if TYPE_CHECKING:
    from facesub.recognisers.intake import Query
    from facesub.recognisers.model import Identification, Model


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@click.option("--top", type=click.IntRange(1), default=3, show_default=True, help="The number of matches to show.")
@click.option("--eyes", type=shared.PATH, help="A file of eye coordinates, for a model that aligns.")
@click.option("--detector", type=shared.PATH, help="YuNet's ONNX file, if it is not in $FACESUB_DATA/models.")
@click.option("--threshold", type=float, help="Replace the model's greatest mismatch; inf never says unknown.")
@shared.output_format("text", "csv")
def identify(
    model: Path,
    images: tuple[str, ...],
    top: int,
    eyes: Path | None,
    detector: Path | None,
    threshold: float | None,
    form: str,
) -> None:
    """Name the faces in new images, or call them unknown. An IMAGE may be a folder or a zip archive."""
    from facesub.recognisers.model import require_no_faults
    from facesub.recognisers.model_file import load_model
    from facesub.reports.spreadsheet import write_csv

    loaded = load_model(model)
    queries = loaded.intake.queries(images)
    answers, faults = loaded.answer(_with_eyes(queries, eyes) if eyes else queries, top, threshold, detector)
    if answers and form == "csv":
        write_csv(sys.stdout, (row for answer in answers for row in _rows(answer)))
    elif answers:
        click.echo(_table(loaded, answers, loaded.threshold if threshold is None else threshold), nl=False)
    require_no_faults(faults)


def _with_eyes(queries: Sequence["Query"], path: Path) -> list["Query"]:
    from facesub.core.progress import say
    from facesub.datasets.eyes import read_eyes
    from facesub.datasets.names import Index, tidy

    names = [tidy(query.name) for query in queries]
    found = read_eyes(path, Index(list(dict.fromkeys(names))))
    if not found:
        say(f"{path} has coordinates for none of these images. Check the names in it.")
    return [replace(query, eyes=found.get(name)) for query, name in zip(queries, names, strict=True)]


def _decision(answer: "Identification") -> str:
    from facesub.datasets.finding import NO_FACE

    if answer.subject is not None:
        return answer.subject
    return NO_FACE if answer.remark == NO_FACE else "unknown"


def _rows(answer: "Identification") -> Iterator[dict[str, Any]]:
    matches: Sequence[tuple[str, float | None]] = answer.matches or [("", None)]
    for rank, ((subject, distance), mismatch) in enumerate(zip_longest(matches, answer.mismatches), 1):
        yield {
            "image": answer.image,
            "decision": _decision(answer),
            "known": int(answer.subject is not None),
            "rank": rank,
            "subject": subject,
            "distance": distance,
            "notes": "synthetic" if answer.synthetic else "",
            "mismatch": mismatch,
            "remark": answer.remark,
        }


def _table(model: "Model", answers: Sequence["Identification"], threshold: float | None) -> str:
    from facesub.core.document import Table, as_text

    score = "mismatch" if model.likeness else "distance"
    lines = []
    for answer in answers:
        shown = [f"{value:.3f}" for value in answer.mismatches] or [f"{value:.5g}" for _, value in answer.matches]
        scored = [(subject, value) for (subject, _), value in zip(answer.matches, shown, strict=True)]
        best, *others = scored or [("", "")]
        runners_up = ", ".join(f"{subject} ({value})" for subject, value in others)
        decision = _decision(answer)
        lines.append([answer.image, decision, *best, runners_up, "" if answer.remark == decision else answer.remark])
    header = ["Image", "Decision", "Best match", score.capitalize(), "Next matches", "Remark"]
    used = [i for i in range(len(header)) if any(line[i] for line in lines)]

    legend = [model.forecast.scale] if model.forecast else []
    if threshold is None or threshold == math.inf:
        legend.append("There is no threshold, so strangers are named too.")
    else:
        legend.append(f"A {score} above {threshold:g} is unknown.")
    if any(answer.synthetic for answer in answers):
        legend.append("The model or the faces are synthetic.")
    rows = [[line[i] for i in used] for line in lines]
    return as_text([Table([header[i] for i in used], rows, legend=" ".join(legend))])
