"""The reference page of the YAML keys."""

import json
from collections import deque
from typing import get_args

from docstrings import read_attribute_docstrings, read_class_docstring
from markdown_tables import format_table

from seldbench.benchmark.config_schema import BenchmarkConfig
from seldbench.reports.comparison.published import PublishedResult
from seldbench.scenes.catalogue import SceneCatalogueConfig
from seldbench.scenes.common.yaml_config import Schema
from seldbench.scenes.datasets.splits import SplitCatalogue

INTRODUCTION = """\
# YAML keys

[Benchmark files and catalogues](benchmarks.md) explains these files, with examples. An unknown key is an error, and so
is one that would have no effect. Most lists also accept a single value."""
ROOT_SCHEMAS = {
    BenchmarkConfig: "Benchmark file",
    SceneCatalogueConfig: "Catalogue of scenes",
    SplitCatalogue: "Catalogue of recordings or timelines",
    PublishedResult: "Item of a file for `--published`",
}
TYPE_NAMES = {"string": "text", "boolean": "`true` or `false`", "integer": "integer", "number": "number"}


def iter_yaml_blocks():
    """Yield the Markdown blocks of the page."""
    key_paths = find_key_paths()
    links = {schema.__name__: f"[`{path}`](#{path.replace('.', '')})" for schema, path in key_paths.items()}
    yield INTRODUCTION
    for schema, path in key_paths.items():
        yield f"### `{path}`" if path else f"## {ROOT_SCHEMAS[schema]}"
        yield from iter_schema_blocks(schema, links)


def find_key_paths():
    """Return the shortest dotted path to each schema, in page order. That of a root schema is empty."""
    key_paths = {}
    queue = deque()
    for root_schema in ROOT_SCHEMAS:
        queue.append((root_schema, ""))
        while queue:
            schema, path = queue.popleft()
            if schema not in key_paths:
                key_paths[schema] = path
                for key, field in schema.model_fields.items():
                    queue.extend((one, f"{path}.{key}".lstrip(".")) for one in iter_schemas(field.annotation))
    return key_paths


def iter_schemas(annotation):
    """Yield the schemas within a type annotation."""
    if isinstance(annotation, type) and issubclass(annotation, Schema):
        yield annotation
    for argument in get_args(annotation):
        yield from iter_schemas(argument)


def iter_schema_blocks(schema, links):
    """Yield the description of `schema` and the table of its keys. `links` has the Markdown link by class name."""
    json_schema = schema.model_json_schema()
    properties = json_schema["properties"]
    meanings = read_attribute_docstrings(schema)
    if undocumented_keys := properties.keys() - meanings.keys():
        raise SystemExit(f"{schema.__name__}: add a docstring to each of the keys {sorted(undocumented_keys)}")

    sentences = [read_class_docstring(schema)]
    if schema.shorthand:
        sentences.append(f"A bare value stands for `{schema.shorthand}`.")
    if base_link := links.get(schema.__base__.__name__):
        sentences.append(f"It also has the keys of {base_link}.")
        properties = {key: value for key, value in properties.items() if key not in schema.__base__.model_fields}
    yield " ".join(sentences).strip()
    rows = [
        (f"`{key}`", format_type(value, links), format_default(schema.model_fields[key]), meanings[key])
        for key, value in properties.items()
    ]
    yield format_table(["Key", "Value", "Default", "Meaning"], rows)


def format_type(json_schema, links):
    """Describe the values that a JSON Schema accepts."""
    match json_schema:
        case {"$ref": reference}:
            return links.get(reference.rpartition("/")[2], "any value")
        case {"anyOf": alternatives}:
            return "; or ".join(format_type(one, links) for one in alternatives if one != {"type": "null"})
        case {"enum": values}:
            return ", ".join(f"`{value}`" for value in values)
        case {"prefixItems": items}:
            return f"{len(items)} × {format_type(items[0], links)}"
        case {"items": item}:
            return f"list of {format_type(item, links)}"
        case {"additionalProperties": dict(value)}:
            return f"map to {format_type(value, links)}"
        case {"patternProperties": values}:
            return f"map to {format_type(next(iter(values.values())), links)}"
        case _:
            return TYPE_NAMES[json_schema["type"]] + format_bounds(json_schema)


def format_bounds(json_schema):
    operators = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = {operator: f"{json_schema[key]:.12g}" for key, operator in operators.items() if key in json_schema}
    if bounds.keys() == {"≥", "≤"}:
        return f" from {bounds['≥']} to {bounds['≤']}"
    return ",".join(f" {operator} {bound}" for operator, bound in bounds.items())


def format_default(field):
    """Return the default as YAML, or nothing if it is empty or a mapping of defaults."""
    if field.is_required():
        return "required"
    if field.default in (None, "", [], {}) or isinstance(field.default, Schema):
        return ""
    text = json.dumps(field.default, default=lambda schema: getattr(schema, schema.shorthand))
    return f"`{text.replace('"', '')}`"
