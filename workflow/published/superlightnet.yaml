# Yu et al., SuperLightNet, CVPR 2025. docs/report.md defines the rules of the claims.
title: SuperLightNet
numbers: paper-3d.csv
axes: 3
recipe: superlightnet
input_shape: [4, 128, 128, 128]
classes: 4

tables:
  # 40,250 iterations of two cases are 92 passes over 875.
  "2": {recipe: {epochs: 92}}
  # These name no data. We take our first fold, and the 100 epochs that Section 4.5 mentions.
  "4": {dataset: BraTS2019, fold: 0, recipe: &short {epochs: 100}}
  "5": {dataset: BraTS2019, fold: 0, recipe: *short}

rows:
  3D U-Net: {model: unet-3d}
  TransBTS: {model: transbts}
  nnU-Net: {model: nnunet-3d}
  SwinUNETR: {model: swinunetr}
  3D TransUNet: {model: transunet-3d}
  MedNeXt-M: {model: mednext-m}
  SegMamba: {model: segmamba}
  LightM-UNet: {model: lightm-unet}
  SuperLightNet: {model: superlightnet}
  MedNeXt+KAN / MedNeXt | structure=U-Pe2-Pd2: {model: superlightnet-mednext-kan-e2}
  MedNeXt+KAN / MedNeXt | structure=U-Pe2-Pd2;epochs=1000: {model: superlightnet-mednext-kan-e2, recipe: {epochs: 1000}}
  MedNeXt+KAN / MedNeXt | structure=U-Pe3-Pd2: {model: superlightnet-mednext-kan-e3}
  MedNeXt+KAN / MedNeXt+KAN: {model: superlightnet-mednext-kan-both}
  Mamba+KAN / Mamba+KAN: {model: superlightnet-mamba-kan}
  KAN / KAN: {model: superlightnet-kan}
  KAN+SGD / KAN+SGD: {model: superlightnet-kan, recipe: {optimizer: sgd}}
  KAN Parallel / KAN Parallel: {model: superlightnet-parallel-kan}
  no KAN Parallel / no KAN Parallel: {model: superlightnet-parallel-no-kan}
  MedNeXt Parallel / MedNeXt Parallel: {model: superlightnet-parallel-mednext}
  THPA / UNETR | structure=4I-Pe3-Pd3: {model: superlightnet-parallel-thpa}
  THPA / UNETR: {model: superlightnet-thpa-unetr-768}
  THPAFR / UNETR: {model: superlightnet-thpafr-unetr-768}
  THPAFR2 / UNETR | drop_residual=0;dimension=768: {model: superlightnet-thpafr2-unetr-768}
  THPAFR2 / UNETR | drop_residual=0;dimension=384: {model: superlightnet-thpafr2-unetr}
  THPAFR3 / UNETR: {model: superlightnet-unetr}
  THPAFR3 / LRSUp: {model: superlightnet-lrsup}
  THPAFR3 / LRSUp2: {model: superlightnet-lrsup2}
  THPAFR3 / LRSUp3: {model: superlightnet-lrsup3}
  THPAFR3 / LRSUp4: {model: superlightnet}

claims:
  - says: SuperLightNet has 2.97 M parameters
    where: Section 1
    rule: costs
    network: superlightnet
    at_most: 2.975
  - says: SuperLightNet has 95.59% fewer parameters than SegMamba
    where: Abstract
    rule: costs
    network: superlightnet
    others: [segmamba]
    times_less: 22.6
  - says: SuperLightNet needs 96.78% less compute than SegMamba
    where: Abstract
    rule: costs
    quantity: gmacs
    network: superlightnet
    others: [segmamba]
    times_less: 31
  - says: SuperLightNet has 40.83% fewer parameters than LightM-UNet
    where: Section 4.4
    rule: costs
    network: superlightnet
    others: [lightm-unet]
    times_less: 1.68
  - says: SuperLightNet needs 45.97% less compute than LightM-UNet
    where: Section 4.4
    rule: costs
    quantity: gmacs
    network: superlightnet
    others: [lightm-unet]
    times_less: 1.85
  - says: SuperLightNet trains in 54.14% of SegMamba's memory
    where: Section 4.4
    rule: costs
    quantity: train_memory
    network: superlightnet
    others: [segmamba]
    times_less: 1.84
  - says: SuperLightNet's training step takes under a quarter of SegMamba's
    where: Section 4.4
    rule: costs
    quantity: train_step
    network: superlightnet
    others: [segmamba]
    times_less: 4
  - says: SuperLightNet leads in Dice
    where: Table 1
    rule: beats
    network: superlightnet
    others: &baselines [unet-3d, transbts, nnunet-3d, swinunetr, transunet-3d, mednext-m, segmamba, lightm-unet]
    datasets: [BraTS2019]
  - says: SuperLightNet leads in surface Dice
    where: Table 1
    rule: beats
    quantity: surface_dice
    network: superlightnet
    others: *baselines
    datasets: [BraTS2019]
  - says: SuperLightNet beats LightM-UNet
    where: Section 4.4
    rule: beats
    network: superlightnet
    others: [lightm-unet]
    datasets: [BraTS2019]
  - says: SuperLightNet reaches its printed Dice
    where: Table 1
    rule: reaches
    network: superlightnet
    datasets: [BraTS2019]
  - says: SuperLightNet leads in Dice
    where: Table 2
    table: "2"
    rule: beats
    network: superlightnet
    others: *baselines
    datasets: [BraTS2021]
  - says: SuperLightNet leads in surface Dice
    where: Section 4.4
    table: "2"
    rule: beats
    quantity: surface_dice
    network: superlightnet
    others: *baselines
    datasets: [BraTS2021]
  - says: SuperLightNet is as accurate as the heavier networks
    where: Section 4.4
    table: "2"
    rule: matches
    network: superlightnet
    others: *baselines
    datasets: [BraTS2021]
  - says: SuperLightNet reaches its printed Dice
    where: Table 2
    table: "2"
    rule: reaches
    network: superlightnet
    datasets: [BraTS2021]
  - says: THPA beats the MedNeXt, KAN and Mamba encoders
    where: Table 4
    table: "4"
    rule: beats
    network: superlightnet-thpa-unetr-768
    others: [superlightnet-mednext-kan-e2, superlightnet-kan, superlightnet-mamba-kan]
    datasets: [BraTS2019]
  - says: Halving the deepest width costs little
    where: Table 5
    table: "5"
    rule: matches
    network: superlightnet-thpafr2-unetr
    others: [superlightnet-thpafr2-unetr-768]
    datasets: [BraTS2019]
  - says: The drop residual helps
    where: Table 5
    table: "5"
    rule: beats
    network: superlightnet-unetr
    others: [superlightnet-thpafr2-unetr]
    datasets: [BraTS2019]
  - says: LRSUp4 beats LRSUp
    where: Table 5
    table: "5"
    rule: beats
    network: superlightnet
    others: [superlightnet-lrsup]
    datasets: [BraTS2019]
  - says: LRSUp4 is as good as the UNETR decoder
    where: Table 5
    table: "5"
    rule: matches
    network: superlightnet
    others: [superlightnet-unetr]
    datasets: [BraTS2019]
