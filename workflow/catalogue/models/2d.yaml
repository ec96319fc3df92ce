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

esknet:
  title: ESKNet
  create: lightseg.baselines.two_d.esknet:ESKNet
  axes: 2
  stride: 16
  credit: Chen et al., Expert Systems with Applications, 2024
  note: >-
    The SimpleUNet paper's port, which has 27 M parameters where the published ESKNet has 45 M.
    The paper gives no weights for the four side losses; we halve them on each coarser level.
  options: {width: 32, deep_supervision: true}

malunet:
  title: MALUNet
  create: lightseg.baselines.two_d.malunet:MALUNet
  axes: 2
  stride: 32
  credit: Ruan et al., BIBM 2022
  note: The original ends in one sigmoid channel. Here the last convolution has one channel for each class.
  options: {widths: [8, 16, 24, 32, 48, 64]}

ege-unet:
  title: EGE-UNet
  create: lightseg.baselines.two_d.ege_unet:EGEUNet
  axes: 2
  stride: 32
  credit: Ruan et al., MICCAI 2023
  note: >-
    The original ends in one sigmoid channel. Here the last convolution has one channel for each class.
    A side head gives each foreground class's log-odds against the background, and the bridge sees their
    log-sum-exp; with two classes that is the original's single channel.
  options: {widths: [8, 16, 24, 32, 48, 64], deep_supervision: true}

lb-unet:
  title: LB-UNet
  create: lightseg.baselines.two_d.lb_unet:LBUNet
  axes: 2
  stride: 32
  credit: Xu and Tong, MICCAI 2024
  note: >-
    The original ends in one sigmoid channel. Here the last convolution has one channel for each class.
    A region head gives each foreground class's log-odds against the background, and the skips are weighted by the
    probability of any foreground class; with two classes that is the original's single channel.
    The boundary target is an edge band, without the original's six randomly searched key points.
  options: {widths: [8, 16, 24, 32, 48, 64], deep_supervision: true}

unext:
  title: UNeXt
  create: lightseg.baselines.two_d.unext:UNeXt
  axes: 2
  stride: 32
  credit: Valanarasu and Patel, MICCAI 2022
  options: {widths: [16, 32, 128, 160, 256]}
  variants:
    unext: {}
    unext-s:
      title: UNeXt-S
      options: {widths: [8, 16, 32, 64, 128]}

lf-unet:
  title: LF-UNet
  create: lightseg.baselines.two_d.lf_unet:LFUNet
  axes: 2
  stride: 16
  credit: Deng et al., Current Medical Imaging, 2023
  options: {width: 8, groups: 8}

tinyu-net:
  title: TinyU-Net
  create: lightseg.baselines.two_d.tinyu_net:TinyUNet
  axes: 2
  stride: 16
  credit: Chen et al., MICCAI 2024
  options: {widths: [64, 128, 256, 512]}

mda-net:
  title: MDA-Net
  create: lightseg.baselines.two_d.mda_net:MDANet
  axes: 2
  stride: 16
  credit: Iqbal and Sharif, Journal of King Saud University – Computer and Information Sciences, 2022
  options: {widths: [32, 64, 128, 256, 512]}

unet-v2:
  title: U-Net v2
  create: lightseg.baselines.two_d.unet_v2:UNetV2
  axes: 2
  stride: 32
  credit: Peng et al., 2023, arXiv:2311.17791
  note: The SimpleUNet paper gives no weights for the three side losses; we halve them on each coarser level.
  options: {channels: 32, deep_supervision: true, pretrained: false}

transunet:
  title: TransUNet
  create: lightseg.baselines.two_d.transunet:TransUNet
  axes: 2
  stride: 16
  min_side: 32
  needs: [size]
  credit: Chen et al., 2021, arXiv:2102.04306
  note: Built for the recipe's size, which need not be square here.
  options: {pretrained: false}
