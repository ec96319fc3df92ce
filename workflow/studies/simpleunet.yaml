# Tables I to XVI and the figures of arXiv:2506.13415. docs/papers.md lists where this departs from the paper.
title: SimpleUNet, regenerated
datasets:
  mbd: {split: paper}
  kvasir: {split: paper}
  isic2017: {split: paper}
  isic2018: {split: paper}
recipe: simpleunet
seeds: 5
protocols: [strict, published]
claims: simpleunet

tables:
  - title: "SimpleUNet, Table I: the merged breast dataset"
    published: simpleunet/I
    dataset: mbd
    model: simpleunet-16
    layout: {kind: splits}

  - title: "SimpleUNet, Table II: ISIC 2017 and ISIC 2018"
    published: simpleunet/II
    datasets: [isic2017, isic2018]
    model: simpleunet-16
    layout: {kind: splits}

  - title: "SimpleUNet, Table III: U-Nets of four scales"
    published: simpleunet/III
    dataset: mbd
    model: unet-32
    vary: &growing
      widths: [[8, 16, 32, 64, 128], [16, 32, 64, 128, 256], [32, 64, 128, 256, 512], [64, 128, 256, 512, 1024]]
    layout:
      labels: {Model width: $widths}
      columns: &columns [params, gmacs, &dice {show: paper_dice, title: mDSC}, &iou {show: paper_iou, title: mIoU}]

  - title: "SimpleUNet, Table IV: U-Nets with feature selection"
    published: simpleunet/IV
    dataset: mbd
    model: {model: simpleunet-64, options: {blocks: 2, dilation: 1}}
    vary: *growing
    layout:
      labels: {Model width: $widths}
      columns: *columns
      versus: simpleunet_iii
      note: >-
        The paper's counts are those of SimpleUNet with two blocks and growing widths, which differs from Table III's
        U-Net in more than selection.

  - title: "SimpleUNet, Table V: U-Nets of fixed width"
    published: simpleunet/V
    dataset: mbd
    model: unet-32
    vary:
      widths: [[8, 8, 8, 8, 8], [16, 16, 16, 16, 16], [32, 32, 32, 32, 32], [64, 64, 64, 64, 64]]
    layout: {labels: {Model width: "5 × [$width]"}, columns: *columns, versus: simpleunet_iii}

  - title: "SimpleUNet, Table VI: U-Nets with adaptive fusion"
    published: simpleunet/VI
    dataset: mbd
    model: {model: unet-32, options: {aff: true}}
    vary: *growing
    layout: {labels: {Model width: $widths}, columns: *columns, versus: simpleunet_iii}

  - title: "SimpleUNet, Table VII: model width"
    published: simpleunet/VII
    dataset: mbd
    models:
      - {model: simpleunet-64, options: {widths: [8, 8, 8, 8, 8]}}
      - simpleunet-16
      - model: simpleunet-64
        grid:
          widths:
            - [24, 24, 24, 24, 24]
            - [32, 32, 32, 32, 32]
            - [48, 48, 48, 48, 48]
            - [64, 64, 64, 64, 64]
            - [96, 96, 96, 96, 96]
            - [128, 128, 128, 128, 128]
    layout: {labels: {Width of all five stages: $width}, columns: *columns}

  - title: "SimpleUNet, Table VIII: kernel size"
    published: simpleunet/VIII
    dataset: mbd
    model: simpleunet-64
    vary: {kernel: [3, 5, 7]}
    layout: {labels: {Kernel size: $kernel}, columns: *columns}

  - title: "SimpleUNet, Table IX: dilation rate"
    published: simpleunet/IX
    dataset: mbd
    model: simpleunet-64
    vary: {dilation: [1, 2, 3]}
    layout: {labels: {Dilation rate: $dilation}, columns: *columns}

  - title: "SimpleUNet, Table X: feature selection rate"
    published: simpleunet/X
    dataset: mbd
    model: simpleunet-64
    vary: {rate: [0.25, 0.5, 0.75, 1]}
    layout: {labels: {Selection rate: $rate}, columns: *columns}

  - title: "SimpleUNet, Table XI: blocks in each stage"
    published: simpleunet/XI
    dataset: mbd
    model: simpleunet-64
    vary: {blocks: [1, 2, 4]}
    layout: {labels: {Blocks: $blocks}, columns: *columns}

  - title: "SimpleUNet, Table XII: adaptive feature fusion"
    published: simpleunet/XII
    dataset: mbd
    model: simpleunet-64
    vary: {aff: [false, true]}
    layout: {labels: {Fusion: $aff}, columns: *columns}

  - title: "SimpleUNet, Table XIII: combinations"
    published: simpleunet/XIII
    dataset: mbd
    models:
      - {model: simpleunet-48x4-aff, grid: {blocks: [2, 4]}}
      - {model: simpleunet-64, options: {aff: true}, grid: {blocks: [2, 4]}}
    layout: {labels: {Configuration: &short "[$width, $blocks, $aff]"}, columns: *columns}

  - title: "SimpleUNet, Table XIV: SimpleESKNets on Kvasir-SEG"
    published: simpleunet/XIV
    dataset: kvasir
    models:
      - {model: simpleesknet-16-aff, options: {aff: false}}
      - {model: simpleesknet-16-aff, grid: {blocks: [1, 4]}}
      - {model: simpleesknet-16-aff, options: {widths: [24, 24, 24, 24, 24]}, grid: {blocks: [1, 2]}}
      - {model: simpleesknet-32x2-aff, grid: {blocks: [1, 2]}}
      - {model: simpleesknet-16-aff, options: {widths: [48, 48, 48, 48, 48]}}
    layout: {labels: {SimpleESKNet: *short}, columns: *columns}

  - title: "SimpleUNet, Table XV: two SimpleESKNets on the other datasets"
    published: simpleunet/XV
    datasets: [mbd, isic2017, isic2018]
    models: [simpleesknet-16-aff, simpleesknet-32x2-aff]
    layout: {labels: {SimpleESKNet: *short, Dataset: $dataset}, columns: [*dice, *iou]}

  - title: "SimpleUNet, Table XVI: against the state of the art"
    published: simpleunet/XVI
    models:
      - {name: malunet, row: {year: 2022, block: light}}
      - {name: unext-s, row: {year: 2022, block: light}}
      - {name: lf-unet, row: {year: 2023, block: light}}
      - {name: lb-unet, row: {year: 2024, block: light}}
      - {name: ultralight-vm-unet, row: {year: 2024, block: light}}
      - {name: simpleunet-16, row: {year: 2025, block: light}}
      - {name: simpleesknet-16-aff, row: {year: 2025, block: light}}
      - {name: unet-32, row: {year: 2015}}
      - {name: transunet, row: {year: 2021}}
      - {name: mda-net, row: {year: 2022}}
      - {name: unet-v2, row: {year: 2023}}
      - {name: tinyu-net, row: {year: 2024}}
      - {name: esknet, row: {year: 2024}}
      - {name: simpleunet-48x4-aff, row: {year: 2025}}
      - {name: simpleesknet-32x2-aff, row: {year: 2025}}
    layout:
      labels: {Model: $title, Year: $year}
      across: dataset
      columns: *columns
      note: The light networks and the others are ranked apart.

figures:
  - {kind: parameters, tables: simpleunet_xvi}
  - {kind: latency, tables: simpleunet_xvi}
  - {kind: gpu-latency, tables: simpleunet_xvi}
  - {kind: differences, tables: simpleunet_xvi}
  - {kind: curves, tables: simpleunet_xvi}
  - kind: stages # the point of Figs. 1 to 4
    datasets: mbd
    models:
      - unet-32 widths=64-128-256-512-1024
      - simpleunet-64 widths=64-128-256-512-1024 blocks=2 dilation=1
      - unet-32 widths=64-64-64-64-64
      - simpleunet-64 aff=on
  - kind: ablation
    name: ablation-simpleunet
    tables: [simpleunet_vii, simpleunet_viii, simpleunet_ix, simpleunet_x, simpleunet_xi, simpleunet_xii]
  - {kind: features, datasets: [mbd, kvasir], models: simpleunet-16} # Fig. 5
  - {kind: samples, tables: simpleunet_xvi} # Fig. 6
  - {kind: examples, tables: simpleunet_xvi} # Figs. 7 to 11
