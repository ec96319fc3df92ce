"""TransUNet (Chen et al., 2021), R50-ViT-B/16 with three skips: a ResNet, a transformer and a convolutional decoder."""

from collections.abc import Sequence
from functools import partial

import timm
import torch
import torch.nn.functional as F
from timm.layers import GroupNormAct, StdConv2d
from timm.models.resnetv2 import ResNetV2
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from lightseg.models.layers import conv, conv_bn_relu, double_conv, upsample

WIDTH = 768
DROPOUT = 0.1
PRETRAINED = "vit_base_r50_s16_224.orig_in21k"


def resnet(in_channels: int) -> ResNetV2:
    """timm's ResNet with the original's pooling, shortcut norms and initialisation."""
    network = ResNetV2(
        layers=(3, 4, 9),
        in_chans=in_channels,
        num_classes=0,
        global_pool="",
        preact=False,
        conv_layer=partial(StdConv2d, eps=1e-5),
        norm_layer=partial(GroupNormAct, num_groups=32, eps=1e-6),
    )
    network.stem.pool = nn.MaxPool2d(3, stride=2)
    for stage in network.stages:
        shortcut = stage.blocks[0].downsample
        shortcut.norm = nn.GroupNorm(shortcut.conv.out_channels, shortcut.conv.out_channels)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.GroupNorm):
            layer.reset_parameters()
    return network


def transformer_block() -> Block:
    block = Block(WIDTH, num_heads=12, qkv_bias=True, proj_drop=DROPOUT, norm_layer=partial(nn.LayerNorm, eps=1e-6))
    block.attn.proj_drop = nn.Identity()  # only the MLP has dropout
    for linear in (block.mlp.fc1, block.mlp.fc2):
        nn.init.xavier_uniform_(linear.weight)
        nn.init.normal_(linear.bias, std=1e-6)
    return block


class HybridEncoder(nn.Module):
    """Returns the three skips, finest first, and the tokens on their grid."""

    def __init__(self, in_channels: int, size: Sequence[int]) -> None:
        super().__init__()
        self.resnet = resnet(in_channels)
        self.embed = conv(1024, WIDTH)
        self.positions = nn.Parameter(torch.zeros(1, (size[0] // 16) * (size[1] // 16), WIDTH))
        self.dropout = nn.Dropout(DROPOUT)
        self.blocks = nn.Sequential(*(transformer_block() for _ in range(12)))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)

    def load_timm(self, source: nn.Module) -> None:
        """Takes the weights of timm's hybrid ViT, less the position of its class token."""
        names = {
            "patch_embed.backbone.": "resnet.",
            "patch_embed.proj.": "embed.",
            "blocks.": "blocks.",
            "norm.": "norm.",
        }
        given = source.state_dict()
        weights = {
            ours + key.removeprefix(theirs): value
            for theirs, ours in names.items()
            for key, value in given.items()
            if key.startswith(theirs)
        }
        self.load_state_dict(weights | {"positions": given["pos_embed"][:, 1:]})

    def forward(self, image: Tensor) -> list[Tensor]:
        stem, stages = self.resnet.stem, self.resnet.stages
        root = stem.norm(stem.conv(image))
        quarter = stages[0](stem.pool(root))
        eighth = stages[1](quarter)
        grid = self.embed(stages[2](eighth))
        tokens = self.norm(self.blocks(self.dropout(grid.flatten(2).mT + self.positions)))
        # The unpadded pooling has lost a row and a column.
        return [root, F.pad(quarter, (0, 1, 0, 1)), eighth, tokens.mT.unflatten(2, grid.shape[2:])]


class TransUNet(nn.Module):
    def __init__(
        self, in_channels: int, classes: int, size: Sequence[int] = (256, 256), pretrained: bool = False
    ) -> None:
        super().__init__()
        self.channels = 3 if in_channels == 1 else in_channels  # the original repeats a grey image
        self.encoder = HybridEncoder(self.channels, size)
        self.entry = conv_bn_relu(WIDTH, 512, bias=False)
        self.decoder = nn.ModuleList(
            double_conv(inputs, outputs, bias=False)
            for inputs, outputs in ((1024, 256), (512, 128), (192, 64), (64, 16))
        )
        self.head = conv(16, classes, 3)
        if pretrained:
            source = timm.create_model(PRETRAINED, pretrained=True, in_chans=self.channels, img_size=tuple(size))
            self.encoder.load_timm(source)

    def forward(self, image: Tensor) -> Tensor:
        skips = self.encoder(image.expand(-1, self.channels, -1, -1))
        features = self.entry(skips.pop())
        for stage in self.decoder:
            features = upsample(features)
            features = stage(torch.cat([features, skips.pop()], dim=1) if skips else features)
        return self.head(features)
