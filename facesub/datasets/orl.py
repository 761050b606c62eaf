"""The ORL faces, checked against the official pixels."""

import hashlib
from pathlib import Path

from facesub.core.errors import Problems, UserError, some
from facesub.datasets.base import Catalogue, Face, default_root
from facesub.datasets.download import download
from facesub.datasets.files import File, list_files, unwrapped
from facesub.datasets.folder import images_among
from facesub.datasets.names import Index, left_out_by
from facesub.datasets.on_disk import OnDisk
from facesub.options import Location, option

URL = "https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/att_faces.zip"
ARCHIVE = "att_faces.zip"
ARCHIVE_SHA256 = "509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec"
PIXELS_SHA256 = "2e4844a9f4fa4397058f69d6208047170f2e9d399cda18b55c1e8d28f0a83431"
CREDIT = "The ORL Database of Faces, AT&T Laboratories Cambridge (Samaria and Harter 1994)"

_NAMES = [f"s{subject}/{shot}.pgm" for subject in range(1, 41) for shot in range(1, 11)]


class Orl(OnDisk):
    """The ORL (AT&T) faces: 40 subjects, 10 images each, 92×112. Downloaded once if absent."""

    kind = "orl"
    root: Location | None = option(None, "The official zip, or a folder that holds it or its contents.")
    url: str = option(URL, "Where to download the zip from. Its checksum is always verified.")

    def catalogue(self) -> Catalogue:
        place = self.locate()
        found = unwrapped(images_among(list_files(place), []), 1)
        index = Index([file.name for file in found])
        positions = [index.find(name) for name in _NAMES]
        if missing := [name for name, at in zip(_NAMES, positions, strict=True) if at is None]:
            raise _refusal(place, f"it lacks {some(missing)}")
        originals = [found[at] for at in positions if at is not None]
        files = [File(name, file.place, file.fetch) for name, file in zip(_NAMES, originals, strict=True)]
        if not place.is_file() or hashlib.sha256(place.read_bytes()).hexdigest() != ARCHIVE_SHA256:
            _require_official_pixels(place, files)
        notes: list[str] = []
        subjects = {name: name.split("/")[0] for name in _NAMES}
        left_out = left_out_by(self.exclude, subjects, notes)
        faces = [Face(file.name, subjects[file.name], file) for file in files if file.name not in left_out]
        return self.assemble("ORL", faces, notes, CREDIT)

    def locate(self) -> Path:
        """The archive or folder to read. Only the default place is ever downloaded to."""
        root = self.root or default_root(self.kind)
        if (root / ARCHIVE).is_file():
            return root / ARCHIVE
        if self.root or (root.exists() and any(file.name.lower().endswith(".pgm") for file in list_files(root))):
            return root
        advice = (
            "To try facesub without a download, run 'make demo', or add --set dataset=synthetic for generated faces."
        )
        return download("the ORL faces (3.8 MB)", self.url, ARCHIVE_SHA256, root / ARCHIVE, advice)


def _require_official_pixels(place: Path, files: list[File]) -> None:
    digest = hashlib.sha256()
    problems = Problems()
    for file in files:
        with problems.catch():
            pixels = file.read().pixels
            whole = pixels.astype("u1")
            if pixels.shape == (112, 92) and (whole == pixels).all():
                digest.update(whole.tobytes())
    if problems.found or digest.hexdigest() != PIXELS_SHA256:
        raise UserError(*_refusal(place, "its pixels differ").problems, *problems.found)


def _refusal(place: Path, reason: str) -> UserError:
    return UserError(
        f"{place} is not the official ORL set: {reason}, so its rates would not be comparable with published "
        f"ones. Use {URL}, or run this copy as dataset: {{kind: folder, root: ...}}."
    )
