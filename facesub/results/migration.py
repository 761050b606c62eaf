"""Brings what earlier releases stored into today's format, in memory. The files are never changed."""

from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import ON_PROBES, UNCONVERGED
from facesub.core.formats import packed_json


def run_from_format_1(record: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Format 1 had fixed axes, two flags for caveats, no attributes, and full paths."""
    cell, split, probe_set, dimensions, per_subject, converged, on_probes = arrays["outcomes"].T
    cells = [dict(zip(("method", "dimensions", "metric"), axes, strict=True)) for axes in record["cells"]]
    conditions = [
        {"probe_set": name, "subjects": subjects, "gallery_per_subject": gallery}
        for _, subjects, gallery, _ in record["splits"]
        for name in record["probe_sets"]
    ]
    condition = split * len(record["probe_sets"]) + probe_set
    caveats = [[], [UNCONVERGED], [ON_PROBES], [UNCONVERGED, ON_PROBES]]
    # Each split's lists are training, gallery, impostors, and then the probe sets.
    lists = arrays["list_lengths"].reshape(len(record["splits"]), -1)
    length = lists[split, 2] + lists[split, 3 + probe_set]
    table = np.column_stack([cell, condition, 1 - converged + 2 * on_probes, split, dimensions, per_subject, length])
    return (
        record | {"cells": cells, "conditions": conditions, "caveats": caveats, "paths": []},
        arrays | {"outcomes": table, "attributes": packed_json({})},
    )
