title: SimpleUNet and U-Net on Kvasir-SEG
datasets:
  kvasir: {split: paper} # random by image, 700 / 100 / 200
models:
  - simpleunet-16
  - simpleunet-48x4-aff
  - unet-32
recipe: simpleunet
seeds: 5
protocols: [strict, published]
