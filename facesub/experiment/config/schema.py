"""The JSON Schema of a config, for editors. It is made from the options' declarations."""

from typing import Any

from facesub.datasets import DATASETS
from facesub.experiment.config.model import Config
from facesub.options import Kind, Options, Registry
from facesub.preprocess import STEPS
from facesub.preprocess.perturbations import PERTURBATIONS
from facesub.protocols import PROTOCOLS
from facesub.recognisers import RECIPES

REGISTRIES: tuple[Registry[Any], ...] = (DATASETS, STEPS, PROTOCOLS, PERTURBATIONS, RECIPES)


def schema() -> dict[str, Any]:
    definitions: dict[str, Any] = {}

    def tidy(node: Any) -> Any:
        if isinstance(node, list):
            return [tidy(item) for item in node]
        if not isinstance(node, dict):
            return node
        plain = {key: tidy(value) for key, value in node.items() if key not in ("title", "x-registry")}
        return plain | {"$ref": f"#/$defs/{node['x-registry'].replace(' ', '')}"} if "x-registry" in node else plain

    def described(model: type[Options]) -> dict[str, Any]:
        found: dict[str, Any] = tidy(model.model_json_schema())
        definitions.update(found.pop("$defs", {}))
        return found

    def alternative(kind: type[Kind], optional: bool) -> dict[str, Any]:
        found = described(kind)
        found["properties"] = {"kind": {"const": kind.kind}, **found["properties"]}
        if not optional:
            found["required"] = ["kind", *found.get("required", [])]
        return found

    for registry in REGISTRIES:
        definitions[registry.noun.replace(" ", "")] = {
            "anyOf": [
                {"enum": list(registry.kinds)},
                *(alternative(kind, name == registry.default) for name, kind in registry.kinds.items()),
            ]
        }
    top = described(Config)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "facesub config",
        **top,
        "$defs": definitions,
    }
