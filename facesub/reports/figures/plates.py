"""Figures made of rows of faces."""

import base64
import io

from PIL import Image

from facesub.core.arrays import Array
from facesub.core.errors import some
from facesub.core.grouping import grouped
from facesub.reports.figures import vega
from facesub.reports.figures.figure import Face, Figure
from facesub.reports.study import Study
from facesub.results.entries import entries_of
from facesub.results.records import Strip

_MOST_STRIPS = 12
_QUALITY = 70
# For each kind of strip: the files' name, the title and the caption.
_PLATES = {
    "basis": (
        "basis",
        "Mean and basis faces",
        "A method describes each face as a mix of its basis images. Here are the mean training face and the first "
        "of them, each stretched from black to white. The number of dimensions is in brackets.",
    ),
    "reconstructions": (
        "reconstructions",
        "Reconstructions",
        "A few probes, and then what is left of them in each method's description.",
    ),
    "mistakes": (
        "mistakes",
        "The worst mistakes",
        "The probes whose own subject ranked lowest on the first split, each with the gallery image that it was "
        "taken for and the one that it should have matched.",
    ),
    "perturbations": (
        "perturbation_samples",
        "How the probes were spoiled",
        "One probe at each level of each perturbation.",
    ),
}


def plate(study: Study, kind: str) -> Figure | None:
    strips = _strips(study, kind)
    if not strips:
        return None
    name, title, caption = _PLATES[kind]
    shown = strips[:_MOST_STRIPS]
    if len(shown) < len(strips):
        caption += f" Left out for want of room: {some(strip.title for strip in strips[_MOST_STRIPS:])}."
    rows = [(strip.title, list(map(_face, strip.pictures, strip.captions))) for strip in shown]
    alt = f"Rows of faces for {some(dict.fromkeys(strip.title for strip in shown))}."
    if kind == "mistakes":
        title = f"{title} of {shown[0].title}"
        rows = [("", faces) for _, faces in rows]
    if kind == "reconstructions":
        rows = _probes_once(rows)
    spec = vega.plate(rows, abreast=2 if max(len(faces) for _, faces in rows) <= 3 else 1)
    return Figure(name, title, caption, alt, spec, [strip.pictures for strip in shown], rows)


def _strips(study: Study, kind: str) -> list[Strip]:
    """Those of one kind, except of results that a filter left out."""
    (run,) = study.runs
    strips = [strip for strip in run.strips if strip.figure == kind]
    if kind == "mistakes":
        names = {entry.name for entry in study.entries}
        return [strip for strip in strips if strip.title in names]
    hidden = {entry.method for entry in entries_of(run)} - {entry.method for entry in study.entries}
    return [strip for strip in strips if strip.title.rpartition(" (")[0] not in hidden]


def _probes_once(rows: list[tuple[str, list[Face]]]) -> list[tuple[str, list[Face]]]:
    """Rows of probes beside their reconstructions, as a row of probes and then the methods that saw those."""
    found = []
    for alike in grouped(rows, lambda row: tuple(face.source for face in row[1][::2])).values():
        found.append(("Probes", alike[0][1][::2]))
        found += [(title, faces[1::2]) for title, faces in alike]
    return found


def _face(picture: Array, caption: str) -> Face:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=_QUALITY, optimize=True)
    height, width = picture.shape
    return Face(f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}", caption, width, height)
