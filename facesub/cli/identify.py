"""facesub identify"""

import sys
from pathlib import Path

import click

from facesub.cli import shared


@click.command()
@click.argument("model", type=shared.PATH)
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@click.option("--top", type=click.IntRange(1), default=3, show_default=True, help="The number of matches to show.")
@click.option("--eyes", type=shared.PATH, help="A file of eye coordinates, for a model that aligns.")
@click.option("--threshold", type=float, help="Replace the model's threshold; inf never says unknown.")
@shared.output_format("text", "csv")
def identify(
    model: Path, images: tuple[str, ...], top: int, eyes: Path | None, threshold: float | None, form: str
) -> None:
    """Name the faces in new images, or call them unknown."""
    from facesub.core.document import Table, as_text
    from facesub.datasets.eyes import read_eyes
    from facesub.datasets.names import Index, tidy
    from facesub.recognisers.model_file import load_model
    from facesub.reports.spreadsheet import write_csv

    loaded = load_model(model)
    names = [tidy(image) for image in images]
    coordinates = read_eyes(eyes, Index(list(dict.fromkeys(names)))) if eyes else {}
    found = loaded.identify(images, [coordinates.get(name) for name in names], top, threshold)
    decisions = ["unknown" if answer.subject is None else answer.subject for answer in found]
    if form == "csv":
        rows = (
            {
                "image": image,
                "decision": decision,
                "known": int(answer.subject is not None),
                "rank": rank,
                "subject": subject,
                "distance": distance,
                "notes": "synthetic" * answer.synthetic,
            }
            for image, decision, answer in zip(images, decisions, found, strict=True)
            for rank, (subject, distance) in enumerate(answer.matches or [("", None)], 1)
        )
        write_csv(sys.stdout, rows)
        return
    lines = [
        [
            image,
            decision,
            ", ".join(f"{subject} ({distance:.5g})" for subject, distance in answer.matches)
            or "none: the image is blank",
        ]
        for image, decision, answer in zip(images, decisions, found, strict=True)
    ]
    legend = "The model or the faces are synthetic." * any(answer.synthetic for answer in found)
    click.echo(as_text([Table(["Image", "Decision", "Nearest subjects (distance)"], lines, legend=legend)]), nl=False)
