"""Which network a name stands for. Describes networks without importing them."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

from lightseg.errors import LightsegError, suggestion
from lightseg.study.base import WORKFLOW, Settings, read_yaml, validate


class Network(Settings):
    """All that is needed to build a network: `create(in_channels=, classes=, **options)`."""

    name: str
    title: str
    family: str
    create: str  # module:callable
    options: dict[str, Any] = {}
    defaults: dict[str, Any] = {}  # the family's options; changing one needs a new revision
    axes: Literal[2, 3] | None = None  # None: it follows the data
    stride: int = 32  # inputs are padded to a multiple of this
    min_side: int = 1  # and to at least this
    needs: tuple[Literal["size", "axes"], ...] = ()  # further arguments of `create` that come from the recipe or data
    revision: int = 1
    reconstruction: str | None = None  # why no original proves this network equal
    note: str | None = None
    credit: str | None = None
    folder: Path | None = None  # where a user's module is looked for first
    source: str | None = None  # digest of a user's source

    @property
    def identity(self) -> dict[str, Any]:
        """What makes two networks the same. Names, module paths and a new option at its default do not."""
        facts = self.model_dump(mode="json", include={"family", "options", "revision", "stride", "min_side", "source"})
        chosen = {key: value for key, value in facts["options"].items() if (key, value) not in self.defaults.items()}
        return facts | {"options": chosen}

    def with_options(self, options: dict[str, Any]) -> "Network":
        if self.name in catalogue():
            for key in options.keys() - self.options.keys():
                raise LightsegError(f"{self.name} has no option '{key}'. {suggestion(key, self.options)}")
        return self.model_copy(update={"options": self.options | options})


@cache
def catalogue() -> dict[str, Network]:
    """Each file maps a family to its facts, with the default of every option, and to its named `variants`."""
    networks = {}
    for path in sorted((WORKFLOW / "catalogue" / "models").glob("*.yaml")):
        for family, facts in read_yaml(path).items():
            for name, variant in facts.pop("variants", {family: {}}).items():
                defaults = facts.get("options", {})
                options = defaults | variant.get("options", {})
                entry = facts | variant | {"name": name, "family": family, "options": options, "defaults": defaults}
                networks[name] = validate(Network, entry, str(path))
    return networks


def resolve_network(name: str, options: dict[str, Any] | None = None, folder: Path | None = None) -> Network:
    """A catalogue name, `smp:ARCHITECTURE/ENCODER`, `monai:NETWORK`, or a user's `module:callable` in `folder`."""
    if name in catalogue():
        return catalogue()[name].with_options(options or {})
    if ":" in name:
        from lightseg.study.outside_networks import resolve_outside

        return resolve_outside(name, options or {}, folder or Path.cwd())
    raise LightsegError(f"There is no network '{name}'. {suggestion(name, catalogue())}")
