# The 3D networks of the SuperLightNet paper. `options` gives every default, because it is part of a run's identity.

superlightnet:
  title: SuperLightNet
  create: lightseg.models.superlightnet:SuperLightNet
  axes: 3
  stride: 16
  min_side: 32
  credit: Yu et al., CVPR 2025
  options:
    widths: [24, 48, 96, 192, 384]
    depths: [1, 1, 2, 2, 2]
    encoder: thpafr3
    decoder: lrsup4
    decoder_depths: [1, 1, 2, 2]
    parallel: false
    views: [0, 1, 2]
  variants:
    superlightnet: {}

    # Table 5. Its last row is `superlightnet` itself.
    superlightnet-thpa-unetr-768:
      title: THPA / UNETR, 768
      options: {encoder: thpa, decoder: unetr, widths: [24, 48, 96, 192, 768]}
      reconstruction: &unmatched >-
        Never published, and fitted to the paper's text. It has 16.43 M parameters where the paper prints 15.8 M.
    superlightnet-thpafr-unetr-768:
      title: THPAFR / UNETR, 768
      options: {encoder: thpafr, decoder: unetr, widths: [24, 48, 96, 192, 768]}
      reconstruction: *unmatched
    superlightnet-thpafr2-unetr-768:
      title: THPAFR2 / UNETR, 768
      options: {encoder: thpafr2, decoder: unetr, widths: [24, 48, 96, 192, 768]}
      reconstruction: *unmatched
    superlightnet-thpafr2-unetr:
      title: THPAFR2 / UNETR
      options: {encoder: thpafr2, decoder: unetr}
      reconstruction: &matched Never published. The layout that the paper's text suggests has the paper's parameter count.
    superlightnet-unetr:
      title: THPAFR3 / UNETR
      options: {decoder: unetr}
      reconstruction: *matched
    superlightnet-lrsup:
      title: THPAFR3 / LRSUp
      options: {decoder: lrsup}
      reconstruction: *matched
    superlightnet-lrsup2:
      title: THPAFR3 / LRSUp2
      options: {decoder: lrsup2}
      reconstruction: &fitted Never published. The decoder was chosen to fit the paper's parameter count.
    superlightnet-lrsup3:
      title: THPAFR3 / LRSUp3
      options: {decoder: lrsup3}
      reconstruction: *fitted

    # Table 4. Its last row is `superlightnet-thpa-unetr-768`, and its KAN+SGD row is `superlightnet-kan` with SGD.
    superlightnet-mednext-kan-e2:
      title: MedNeXt+KAN / MedNeXt, U-Pe2-Pd2
      options:
        encoder: mednext-kan
        decoder: mednext
        depths: [2, 2, 2, 2, 2]
        decoder_depths: [2, 2, 2, 2]
      reconstruction: &unchecked Never published, and the paper gives no count or definition that could check it.
    superlightnet-mednext-kan-e3:
      title: MedNeXt+KAN / MedNeXt, U-Pe3-Pd2
      options:
        encoder: mednext-kan
        decoder: mednext
        depths: [3, 3, 3, 3, 3]
        decoder_depths: [2, 2, 2, 2]
      reconstruction: *unchecked
    superlightnet-mednext-kan-both:
      title: MedNeXt+KAN / MedNeXt+KAN, U-Pe3-Pd2
      options:
        encoder: mednext-kan
        decoder: mednext-kan
        depths: [3, 3, 3, 3, 3]
        decoder_depths: [2, 2, 2, 2]
      reconstruction: *unchecked
    superlightnet-mamba-kan:
      title: Mamba+KAN / Mamba+KAN, U-Pe2-Pd2
      options:
        encoder: mamba-kan
        decoder: mamba-kan
        depths: [2, 2, 2, 2, 2]
        decoder_depths: [2, 2, 2, 2]
      reconstruction: *unchecked
    superlightnet-kan:
      title: KAN / KAN, U-Pe2-Pd2
      options:
        encoder: kan
        decoder: kan
        depths: [2, 2, 2, 2, 2]
        decoder_depths: [2, 2, 2, 2]
      reconstruction: *unchecked
    superlightnet-parallel-kan:
      title: KAN / KAN, 4I-Pe4-Pd4
      options:
        encoder: kan
        decoder: kan
        depths: [4, 4, 4, 4, 4]
        decoder_depths: [4, 4, 4, 4]
        widths: [8, 16, 32, 64, 128]
        parallel: true
      reconstruction: *unchecked
    superlightnet-parallel-no-kan:
      title: no KAN / no KAN, 4I-Pe4-Pd4
      options:
        encoder: no-kan
        decoder: no-kan
        depths: [4, 4, 4, 4, 4]
        decoder_depths: [4, 4, 4, 4]
        widths: [8, 16, 32, 64, 128]
        parallel: true
      reconstruction: *unchecked
    superlightnet-parallel-mednext:
      title: MedNeXt / MedNeXt, 4I-Pe4-Pd4
      options:
        encoder: mednext
        decoder: mednext
        depths: [4, 4, 4, 4, 4]
        decoder_depths: [4, 4, 4, 4]
        widths: [8, 16, 32, 64, 128]
        parallel: true
      reconstruction: *unchecked
    superlightnet-parallel-thpa:
      title: THPA / UNETR, 4I-Pe3-Pd3
      options:
        encoder: thpa
        decoder: unetr
        depths: [3, 3, 3, 3, 3]
        widths: [8, 16, 32, 64, 128]
        parallel: true
      reconstruction: *unchecked

unet-3d:
  title: 3D U-Net
  create: lightseg.baselines.three_d.unet:UNet3d
  axes: 3
  stride: 8
  credit: Çiçek et al., MICCAI 2016, in the layout of Wolny's pytorch-3dunet
  options: {widths: [64, 128, 256, 512]}

transbts:
  title: TransBTS
  create: lightseg.baselines.three_d.transbts:TransBTS
  axes: 3
  stride: 8
  min_side: 16
  needs: [size]
  credit: Wang et al., MICCAI 2021
  note: The original keeps its first dropout on in evaluation; here it is off, so predictions repeat.
  options: {widths: [16, 32, 64, 128], embedding: 512, layers: 4, heads: 8, mlp: 4096}

nnunet-3d:
  title: nnU-Net (architecture only)
  create: lightseg.baselines.three_d.nnunet:PlainUNet
  axes: 3
  stride: 32
  min_side: 64
  credit: Isensee et al., Nature Methods 2021
  note: nnU-Net's network under this study's recipe, without nnU-Net's planning, augmentation or post-processing.
  options: {widths: [32, 64, 128, 256, 320, 320], deep_supervision: false}

swinunetr:
  title: SwinUNETR
  create: lightseg.baselines.three_d.swinunetr:SwinUNETR
  axes: 3
  stride: 32
  min_side: 64
  credit: Hatamizadeh et al., BrainLes 2021; MONAI's implementation
  note: Merges patches as MONAI 1.3 did, the release that the paper names.
  options: {feature_size: 48, merging: monai-1.3}

transunet-3d:
  title: 3D TransUNet (no transformer)
  create: lightseg.baselines.three_d.nnunet:PlainUNet
  axes: 3
  stride: 32
  min_side: 64
  credit: Chen et al., 3D TransUNet
  note: The paper's counts are those of this network with both transformers off, which is nnU-Net's architecture.
  options: {widths: [32, 64, 128, 256, 320, 320], deep_supervision: false}

mednext-m:
  title: MedNeXt-M
  create: lightseg.baselines.three_d.mednext:MedNeXt
  axes: 3
  stride: 16
  min_side: 32
  credit: Roy et al., MICCAI 2023; MONAI's blocks
  options: {width: 32, depths: [3, 4, 4, 4, 4], expansions: [2, 3, 4, 4, 4], kernel: 3, deep_supervision: false}
