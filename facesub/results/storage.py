"""A run as files: run.json and NumPy archives, with no pickle. docs/results.md describes the format."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.formats import packed_json, require_format
from facesub.datasets.array_files import read_arrays
from facesub.datasets.files import ZIP_ERRORS
from facesub.options.trees import at, put
from facesub.protocols.base import Split
from facesub.results.migration import run_from_format_1
from facesub.results.packing import compact, packed_outcomes, unpacked_outcomes
from facesub.results.records import Data, Portable, Run, Strip

FORMAT_VERSION = 2
RECORD = "run.json"


class _Dumper(yaml.SafeDumper):
    """Quotes text such as 1e-3, which YAML 1.1 leaves bare and a config reads as a number."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?$"), None)


def save(run: Run, folder: Path) -> dict[str, Any]:
    """Write the arrays and config.yaml, and return the content of run.json, which is written last."""
    outcome_words, outcome_arrays = packed_outcomes(run.outcomes)
    lists = [part for split in run.splits for part in split.lists]
    arrays: dict[str, Any] = {
        "names": packed_json(run.data.names),
        "subjects": packed_json(run.data.subjects),
        "identities": packed_json(run.data.identities),
        "attributes": packed_json(run.data.attributes),
        "labels": compact(run.data.labels),
        "lists": compact(np.concatenate(lists)),
        "list_lengths": np.array([len(part) for part in lists]),
        **outcome_arrays,
    }
    np.savez(folder / "outcomes.npz", **arrays)
    for name, extra in (("scores", run.scores), ("pictures", dict(enumerate(strip.pictures for strip in run.strips)))):
        if extra:
            np.savez(folder / f"{name}.npz", allow_pickle=False, **{str(key): value for key, value in extra.items()})
    portable = run.portable or Portable(run.config, [], {})
    _save_config(portable, run.caveats, folder)
    return {
        "program": "facesub",
        "format_version": FORMAT_VERSION,
        "name": run.name,
        "data": {key: getattr(run.data, key) for key in ("title", "credit", "fingerprint", "synthetic")},
        "overlap": run.overlap,
        "notes": run.notes,
        **run.provenance,
        "config": portable.config,
        "paths": portable.paths,
        **outcome_words,
        "probe_sets": list(run.splits[0].probes),
        "splits": [(s.number, s.subjects, s.gallery_per_subject, s.leave_out) for s in run.splits],
        "scores": sorted(run.scores),
        "pictures": [(strip.figure, strip.title, strip.captions) for strip in run.strips],
    }


def _save_config(portable: Portable, caveats: list[str], folder: Path) -> None:
    remarks = [f"# Data: {'; '.join(caveats)}\n"] if caveats else []
    if portable.paths:
        remarks.append("# Paths start from this folder. If the images lie elsewhere, give their place with --data.\n")
    text = yaml.dump(
        portable.config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )
    (folder / "config.yaml").write_text("".join([*remarks, text]), encoding="utf-8")
    for name, content in portable.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_record(folder: Path) -> dict[str, Any] | None:
    """The content of run.json, or None if the folder is not a finished run."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and record.get("program") == "facesub" else None


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a stored run."""
    folder = Path(path)
    record = read_record(folder)
    if record is None:
        reason = f"it has no whole {RECORD}" if folder.is_dir() else "there is no such folder"
        raise UserError(f"{folder} is not a finished run: {reason}. Give a folder that 'facesub run' wrote.")
    require_format(folder, record, FORMAT_VERSION)
    try:
        return _rebuilt(folder, record)
    except (KeyError, IndexError, TypeError, ValueError, StopIteration) as error:
        raise UserError(f"the run in {folder} is damaged ({error!r}). Run its config.yaml again.") from None


def _rebuilt(folder: Path, record: dict[str, Any]) -> Run:
    arrays = read_arrays(folder / "outcomes.npz")
    if record["format_version"] == 1:
        record, arrays = run_from_format_1(record, arrays)
    texts = {key: json.loads(arrays[key].tobytes()) for key in ("names", "identities", "subjects", "attributes")}
    data = Data(**record["data"], **texts, labels=arrays["labels"].astype(np.intp))
    lists = iter(np.split(arrays["lists"].astype(np.intp), np.cumsum(arrays["list_lengths"])))
    splits = []
    for number, subjects, per_subject, leave_out in record["splits"]:
        training, gallery, impostors = next(lists), next(lists), next(lists)
        probes = {name: next(lists) for name in record["probe_sets"]}
        splits.append(Split(number, subjects, per_subject, training, gallery, probes, impostors, leave_out))
    outcomes = unpacked_outcomes(record, arrays)
    # Users may delete the pictures before passing a run on, and the scores to save space.
    pictures = read_arrays(folder / "pictures.npz") if (folder / "pictures.npz").exists() else {}
    strips = [
        Strip(figure, title, captions, pictures[str(i)])
        for i, (figure, title, captions) in enumerate(record["pictures"])
        if pictures
    ]
    scores = _StoredScores(folder / "scores.npz", record["scores"] if (folder / "scores.npz").exists() else [])
    for key in record["paths"]:
        put(record["config"], key, str((folder / Path(at(record["config"], key)).expanduser()).resolve()))
    provenance: dict[str, Any] = {
        key: record[key] for key in ("versions", "timings", "converged", "fits", "spoiling") if key in record
    }
    return Run(
        record["name"],
        record["config"],
        data,
        splits,
        outcomes,
        scores,
        strips,
        record["notes"],
        record["overlap"],
        provenance,
    )


class _StoredScores(Mapping[int, Array]):
    """Reads each matrix when it is asked for."""

    def __init__(self, path: Path, positions: list[int]) -> None:
        self.path, self.positions = path.absolute(), dict.fromkeys(positions)
        self._archive: Any = None

    def __getitem__(self, position: int) -> Array:
        if position not in self.positions:
            raise KeyError(position)
        try:
            if self._archive is None:
                self._archive = np.load(self.path, allow_pickle=False)
            return np.asarray(self._archive[str(position)])
        except (*ZIP_ERRORS, OSError, KeyError) as error:
            raise UserError(f"{self.path} is damaged ({error}). Run the config again.") from None

    def __contains__(self, position: object) -> bool:
        return position in self.positions

    def __iter__(self) -> Iterator[int]:
        return iter(self.positions)

    def __len__(self) -> int:
        return len(self.positions)
