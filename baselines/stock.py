"""Builds the networks of segmentation-models-pytorch and MONAI. Nothing is downloaded unless an option asks for it."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any

from torch import Tensor, nn

from lightseg.errors import suggestion

# With one of these, a network returns more than one tensor, or something other than logits.
NOT_LOGITS = ("activation", "aux_params", "deep_supervision", "dsdepth")


def smp_network(in_channels: int, classes: int, architecture: str, encoder_name: str, **options: Any) -> nn.Module:
    import segmentation_models_pytorch as smp

    create = getattr(smp, architecture)
    # The library hands other options on to a timm encoder, and ignores them with any other.
    _check_options(options, create, open_ended=encoder_name.startswith("tu-"))
    try:
        return create(encoder_name, in_channels=in_channels, classes=classes, **{"encoder_weights": None} | options)
    except (KeyError, RuntimeError) as error:  # unknown weights, or an unknown timm encoder
        raise ValueError(error) from error


def monai_network(
    in_channels: int, classes: int, network: str, axes: int, size: Sequence[int] | None = None, **options: Any
) -> nn.Module:
    from monai.networks import nets

    create = getattr(nets, network)
    _check_options(options, create, open_ended="kwargs" in signature(create).parameters)
    derived: dict[str, Any] = {}
    if network == "DynUNet":
        derived = {"kernel_size": [3] * len(options["strides"]), "upsample_kernel_size": options["strides"][1:]}
    elif network == "VNet":
        derived = {"dropout_dim": axes}
    elif network == "UNETR":
        derived = {"img_size": size}
    module = create(spatial_dims=axes, in_channels=in_channels, out_channels=classes, **derived | options)
    return _OnlyOutput(module) if network == "BasicUNetPlusPlus" else module


def _check_options(options: dict[str, Any], create: Callable[..., Any], open_ended: bool) -> None:
    known = signature(create).parameters.keys() - {"kwargs"}
    for key, value in options.items():
        if key in NOT_LOGITS and value not in (None, False) and (key, value) != ("dsdepth", 1):
            raise ValueError(f"with '{key}' it would not return plain logits. Wrap it in a module of your own.")
        if key not in known and not open_ended:
            raise ValueError(f"it has no option '{key}'. {suggestion(key, known)}")


class _OnlyOutput(nn.Module):
    """For a network that returns its logits in a list."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        (logits,) = self.network(image)
        return logits
