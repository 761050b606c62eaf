"""Brings the record tree of an earlier model file into today's format, in memory."""

from typing import Any

Node = dict[str, Any]

_PROJECTIONS = {
    "Identity": "identity",
    "KernelMap": "kernel_map",
    "Linear": "linear",
    "Parts": "parts",
    "Quadratic": "quadratic",
    "RowAxes": "row_axes",
    "Selection": "selection",
}


def model_from_format_1(model: Node) -> Node:
    """Format 1 named Python classes, had one matcher for every rule, and held even one pipeline in a fusion."""
    old = dict(model["fields"])
    system, leading_steps = old.pop("system")["fields"], old.pop("skipped_steps")
    members = [_projected(member["fields"], leading_steps) for member in system["members"]]
    fused = _record("fused", members=members, weights=system["weights"])
    return _record("model", recogniser=members[0] if system["weights"] is None else fused, **old)


def _record(name: str, **fields: Any) -> Node:
    return {"record": name, "fields": fields}


def _projected(member: Node, leading_steps: list[Node]) -> Node:
    projection, matcher = _projection(member["projection"]), member["matcher"]["fields"]
    gallery = {"features": matcher["gallery"], "subjects": matcher["labels"]}
    if matcher["metric"] == "residual":
        scorer = _record("collaborative", ridge=matcher["ridge"], origin=matcher["origin"], **gallery)
    elif matcher["metric"] == "bayes":
        scorer = _record("own_distance", measure=projection, **gallery)
    else:
        scorer = _record("nearest", **{key: matcher[key] for key in ("metric", "origin", "spread")}, **gallery)
    return _record("projected", steps=leading_steps + member["steps"], projection=projection, scorer=scorer)


def _projection(node: Node) -> Node:
    fields = dict(node["fields"])
    if node["record"] == "Selection":
        fields["whole"] = _projection(fields["whole"])
    return _record(_PROJECTIONS.get(node["record"]) or node["record"], **fields)
