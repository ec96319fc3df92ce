# Tables 1 to 5 and the figures of SuperLightNet (CVPR 2025). docs/papers.md lists where this departs from the paper.
title: SuperLightNet, regenerated
datasets:
  brats2019: {split: paper} # five folds
  brats2021: {split: paper}
recipe: superlightnet
protocols: [strict, published]
claims: superlightnet

tables:
  - title: "SuperLightNet, Table 1: five-fold cross-validation on BraTS 2019"
    published: superlightnet/1
    dataset: brats2019
    models: &networks
      [unet-3d, transbts, nnunet-3d, swinunetr, transunet-3d, mednext-m, segmamba, lightm-unet, superlightnet]
    layout:
      labels: {Model: $title}
      across: fold
      columns: [params, &dsc {show: paper_dice, title: DSC}, &sdc {show: surface_dice, title: SDC}]
      note: The paper's folds are not published, so ours hold other cases; compare the means.

  # The paper trains once, here and in Tables 4 and 5. One seed gives no verdict, so we train three.
  - title: "SuperLightNet, Table 2: BraTS 2021"
    published: superlightnet/2
    dataset: brats2021
    models: *networks
    recipe: {epochs: 92}
    seeds: 3
    layout:
      labels: {Model: $title}
      columns:
        - params
        - {show: soft_dice, group: Train}
        - {show: paper_dice, title: DSC, group: Validation, part: val}
        - {show: surface_dice, title: SDC, group: Validation, part: val}
        - {show: paper_dice, title: DSC, group: Test}
        - {show: surface_dice, title: SDC, group: Test}

  - title: "SuperLightNet, Table 3: cost"
    published: superlightnet/3
    dataset: brats2019
    models: [unet-3d, transbts, nnunet-3d, swinunetr, mednext-m, transunet-3d, segmamba, lightm-unet, superlightnet]
    layout:
      labels: {Model: $title}
      columns:
        - {show: tflops, title: fwd, group: TFLOPs}
        - {show: tflops_training, title: fwd + bwd, group: TFLOPs}
        - gmacs
        - params
        - input
        - train_memory
        - inference_memory
        - train_step
        - *dsc
      note: >-
        As in the paper, fwd + bwd is three times fwd. The paper's memory and times are from an A100,
        and its counter misses the products of attention and Mamba.

  - title: "SuperLightNet, Table 4: encoders and decoders"
    published: superlightnet/4
    dataset: brats2019
    only_folds: [0]
    recipe: {epochs: 100}
    seeds: 3
    models:
      - {name: superlightnet-mednext-kan-e2, row: {structure: U-Pe2-Pd2, down: MedNeXt+KAN, up: MedNeXt}}
      - name: superlightnet-mednext-kan-e2
        recipe: {epochs: 1000}
        row: {structure: "U-Pe2-Pd2, 1000 epochs", down: MedNeXt+KAN, up: MedNeXt}
      - {name: superlightnet-mednext-kan-e3, row: {structure: U-Pe3-Pd2, down: MedNeXt+KAN, up: MedNeXt}}
      - {name: superlightnet-mednext-kan-both, row: {structure: U-Pe3-Pd2, down: MedNeXt+KAN, up: MedNeXt+KAN}}
      - {name: superlightnet-mamba-kan, row: {structure: U-Pe2-Pd2, down: Mamba+KAN, up: Mamba+KAN}}
      - {name: superlightnet-kan, row: {structure: U-Pe2-Pd2, down: KAN, up: KAN}}
      - {name: superlightnet-kan, recipe: {optimizer: sgd}, row: {structure: U-Pe2-Pd2, down: KAN+SGD, up: KAN+SGD}}
      - {name: superlightnet-parallel-kan, row: {structure: 4I-Pe4-Pd4, down: KAN, up: KAN}}
      - {name: superlightnet-parallel-no-kan, row: {structure: 4I-Pe4-Pd4, down: no KAN, up: no KAN}}
      - {name: superlightnet-parallel-mednext, row: {structure: 4I-Pe4-Pd4, down: MedNeXt, up: MedNeXt}}
      - {name: superlightnet-parallel-thpa, row: {structure: 4I-Pe3-Pd3, down: THPA, up: UNETR}}
      - {name: superlightnet-thpa-unetr-768, row: {structure: U-Pe3-Pd3, down: THPA, up: UNETR}}
    layout:
      labels: {Structure: $structure, Encoder: $down, Decoder: $up}
      columns: [*dsc, *sdc]
      note: &unnamed The paper names no dataset or length for this table; ours are one fold of BraTS 2019 and 100 epochs.

  - title: "SuperLightNet, Table 5: from THPA to SuperLightNet"
    published: superlightnet/5
    dataset: brats2019
    only_folds: [0]
    recipe: {epochs: 100}
    seeds: 3
    models:
      - {name: superlightnet-thpa-unetr-768, row: {down: THPA, up: UNETR, drop: 0, deepest: 768}}
      - {name: superlightnet-thpafr-unetr-768, row: {down: THPAFR, up: UNETR, drop: 0, deepest: 768}}
      - {name: superlightnet-thpafr2-unetr-768, row: {down: THPAFR2, up: UNETR, drop: 0, deepest: 768}}
      - {name: superlightnet-thpafr2-unetr, row: {down: THPAFR2, up: UNETR, drop: 0, deepest: 384}}
      - {name: superlightnet-unetr, row: {down: THPAFR3, up: UNETR, drop: 1, deepest: 384}}
      - {name: superlightnet-lrsup, row: {down: THPAFR3, up: LRSUp, drop: 1, deepest: 384}}
      - {name: superlightnet-lrsup2, row: {down: THPAFR3, up: LRSUp2, drop: 1, deepest: 384}}
      - {name: superlightnet-lrsup3, row: {down: THPAFR3, up: LRSUp3, drop: 1, deepest: 384}}
      - {name: superlightnet, row: {down: THPAFR3, up: LRSUp4, drop: 1, deepest: 384}}
    layout:
      labels: {Encoder: $down, Decoder: $up}
      columns:
        - params
        - *dsc
        - *sdc
        - {show: label, title: Drop residual, label: $drop}
        - {show: label, title: Dimension, label: $deepest}
      note: *unnamed

figures:
  - {kind: parameters, tables: &compared [superlightnet_1, superlightnet_2]} # Fig. 1
  - {kind: latency, tables: *compared}
  - {kind: gpu-latency, tables: *compared}
  - {kind: differences, tables: *compared}
  - {kind: curves, tables: *compared}
  - {kind: stages, datasets: brats2019, models: [superlightnet-unetr, superlightnet]}
  - {kind: ablation, name: ablation-superlightnet, tables: superlightnet_5}
  - {kind: samples, tables: *compared}
  - {kind: examples, tables: *compared} # Fig. 4
