# The 2D networks of the SimpleUNet paper. `options` gives every default, because it is part of a run's identity.

simpleunet:
  title: SimpleUNet
  create: lightseg.models.simpleunet:SimpleUNet
  axes: 2
  stride: 16
  credit: Yu et al., 2025, arXiv:2506.13415
  note: The paper's head ends in BatchNorm and ReLU, so its logits are never negative.
  options:
    widths: [64, 64, 64, 64, 64]
    blocks: 1
    kernel: 3
    dilation: 2
    rate: 0.5
    aff: false
    block: conv
    skip: concat
    head: paper
    deep_supervision: false
  variants:
    simpleunet-16:
      title: SimpleUNet-16
      options: {widths: [16, 16, 16, 16, 16]}
    simpleunet-48x4-aff:
      title: SimpleUNet-48×4-AFF
      options: {widths: [48, 48, 48, 48, 48], blocks: 4, aff: true}
    simpleunet-64:
      title: SimpleUNet-64

simpleesknet:
  title: SimpleESKNet
  create: lightseg.models.simpleunet:SimpleUNet
  axes: 2
  stride: 16
  credit: Yu et al., 2025, arXiv:2506.13415
  note: The paper's head ends in BatchNorm and ReLU, so its logits are never negative.
  options:
    widths: [16, 16, 16, 16, 16]
    blocks: 1
    rate: 0.5
    aff: true
    block: esk
    skip: concat
    head: paper
    deep_supervision: false
  variants:
    simpleesknet-16-aff:
      title: SimpleESKNet-16-AFF
    simpleesknet-32x2-aff:
      title: SimpleESKNet-32×2-AFF
      options: {widths: [32, 32, 32, 32, 32], blocks: 2}

unet:
  title: U-Net
  create: lightseg.baselines.two_d.unet:UNet
  axes: 2
  stride: 16
  credit: Ronneberger et al., MICCAI 2015
  reconstruction: >-
    The SimpleUNet paper does not publish its U-Net. This common layout gives all its printed counts;
    where adaptive fusion applies its factors is our reading of the text.
  options: {widths: [32, 64, 128, 256, 512], aff: false}
  variants:
    unet-32: {}
