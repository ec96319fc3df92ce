"""What all settings share: strict keys, one YAML reader, readable errors and a stable digest."""

import hashlib
import json
import re
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from lightseg.errors import LightsegError, suggestion

WORKFLOW = Path(str(files("lightseg.workflow")))
MAX_YAML_BYTES = 1_000_000
MAX_YAML_VALUES = 100_000
MAX_YAML_DEPTH = 20

S = TypeVar("S", bound=BaseModel)


class Settings(BaseModel):
    """Immutable settings that answer a misspelt key with the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"there is no setting '{key}'. {suggestion(str(key), cls.model_fields)}")
        return given


def validate(kind: type[S], given: Any, where: str) -> S:
    """`given` as a `kind`, or one message with a line for each problem."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"]))
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] != "value_error" and not isinstance(problem["input"], dict):
                message += f" (got {problem['input']!r})"
            lines.append(": ".join(filter(None, [where, key, message])))
        raise LightsegError("\n".join(lines)) from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which PyYAML would let replace the first one silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3 as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def read_yaml(path: Path) -> Any:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise LightsegError(f"{path} is larger than {MAX_YAML_BYTES:,} bytes, the limit for a settings file.")
    try:
        with path.open("rb") as stream:
            content = yaml.load(stream, _Loader)
        level, count = [content], 0
        for _ in range(MAX_YAML_DEPTH):
            level = [child for value in level for child in _children(value)]
            count += len(level)
            if not level:
                return content
            if count + sum(len(_children(value)) for value in level) > MAX_YAML_VALUES:
                break
    except (yaml.YAMLError, ValueError) as error:
        raise LightsegError(f"{path} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from None
    except RecursionError:
        pass
    raise LightsegError(f"{path} has over {MAX_YAML_VALUES:,} values or {MAX_YAML_DEPTH} levels of nesting.")


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def digest(settings: Any) -> str:
    """A short name for JSON-like settings, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


def slug(name: str) -> str:
    """The part of a name that is safe in a path, a shell and a Snakemake wildcard."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:48].strip("-") or "x"
