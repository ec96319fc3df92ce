# Yu et al., Simple is what you need for efficient and accurate medical image segmentation, arXiv:2506.13415.
# docs/report.md defines the rules of the claims.
title: SimpleUNet
numbers: paper-2d.csv
axes: 2
recipe: simpleunet
input_shape: [3, 256, 256]
classes: 2

rows:
  simpleunet: {model: simpleunet-64}
  simpleesknet: {model: simpleesknet-16-aff}
  unet: {model: unet-32}
  malunet: {model: malunet}
  unext_s: {model: unext-s}
  lfunet: {model: lf-unet}
  lbunet: {model: lb-unet}
  ultralight_vmunet: {model: ultralight-vm-unet}
  transunet: {model: transunet}
  mdanet: {model: mda-net}
  unetv2: {model: unet-v2}
  tinyunet: {model: tinyu-net}
  esknet: {model: esknet}

# Tables I and II.
splits:
  busi: {train: 451, val: 65, test: 130}
  datasetb: {train: 113, val: 17, test: 33}
  breast: {train: 175, val: 26, test: 51}
  busbra: {train: 1311, val: 188, test: 376}
  MBD: {train: 2050, val: 296, test: 590}
  ISIC2017: {train: 2000, test: 600}
  ISIC2018: {train: 2594, test: 1000}
  KVASIR-SEG: {train: 700, val: 100, test: 200}

claims:
  - says: SimpleUNet-16 has 16 K parameters
    where: Abstract
    rule: costs
    network: simpleunet-16
    at_most: 0.0165
  - says: SimpleESKNet-32×2-AFF has 0.67 M parameters
    where: Abstract
    rule: costs
    network: simpleesknet-32x2-aff
    at_most: 0.675
  - says: SimpleESKNet-32×2-AFF needs 8.60 GMACs
    where: Abstract
    rule: costs
    quantity: gmacs
    network: simpleesknet-32x2-aff
    at_most: 8.605
  - says: SimpleESKNet-32×2-AFF has about 140 times fewer parameters than TransUNet
    where: Section I
    rule: costs
    network: simpleesknet-32x2-aff
    others: [transunet]
    times_less: 135
  - says: The best model has about 200 times fewer parameters than TransUNet
    where: Section IV
    rule: costs
    network: simpleesknet-32x2-aff
    others: [transunet]
    times_less: 190
  - says: The best model needs about 8 times less compute than TransUNet
    where: Section IV
    rule: costs
    quantity: gmacs
    network: simpleesknet-32x2-aff
    others: [transunet]
    times_less: 7.5
  - says: SimpleESKNet-32×2-AFF is about 40 times smaller than ESKNet
    where: Section IV
    rule: costs
    network: simpleesknet-32x2-aff
    others: [esknet]
    times_less: 38
  - says: With 16 K parameters, SimpleUNet beats LB-UNet
    where: Abstract
    rule: beats
    network: simpleunet-16
    others: [lb-unet]
    datasets: &all [MBD, KVASIR-SEG, ISIC2017, ISIC2018]
  - says: SimpleUNet-16 beats the other light networks
    where: Abstract
    rule: beats
    network: simpleunet-16
    others: [malunet, unext-s, lf-unet, ultralight-vm-unet]
    datasets: *all
  - says: SimpleUNet-16 reaches its printed Dice
    where: Table XVI
    rule: reaches
    network: simpleunet-16
    datasets: *all
  - says: SimpleESKNet-32×2-AFF reaches its printed Dice
    where: Abstract
    rule: reaches
    network: simpleesknet-32x2-aff
    datasets: *all
  - says: SimpleESKNet-32×2-AFF beats U-Net and TransUNet
    where: Abstract, Section IV
    rule: beats
    network: simpleesknet-32x2-aff
    others: [unet-32, transunet]
    datasets: [MBD, KVASIR-SEG]
  - says: SimpleESKNet-32×2-AFF dominates the state of the art
    where: Abstract
    rule: beats
    network: simpleesknet-32x2-aff
    others: [unet-32, transunet, mda-net, unet-v2, tinyu-net, esknet]
    datasets: *all
  - says: SimpleUNet-48×4-AFF is as good as U-Net or better
    where: Section I, Table XVI
    rule: matches
    network: simpleunet-48x4-aff
    others: [unet-32]
    datasets: *all
  - says: SimpleESKNet-16-AFF beats every light baseline
    where: Section IV
    rule: beats
    network: simpleesknet-16-aff
    others: [malunet, unext-s, lf-unet, lb-unet, ultralight-vm-unet]
    datasets: *all
  - says: Feature selection helps U-Net at every scale
    where: Tables III and IV
    rule: beats
    datasets: [MBD]
    pairs:
      - - {model: simpleunet-64, options: {widths: [8, 16, 32, 64, 128], blocks: 2, dilation: 1}}
        - {model: unet-32, options: {widths: [8, 16, 32, 64, 128]}}
      - - {model: simpleunet-64, options: {widths: [16, 32, 64, 128, 256], blocks: 2, dilation: 1}}
        - {model: unet-32, options: {widths: [16, 32, 64, 128, 256]}}
      - - {model: simpleunet-64, options: {widths: [32, 64, 128, 256, 512], blocks: 2, dilation: 1}}
        - unet-32
      - - {model: simpleunet-64, options: {widths: [64, 128, 256, 512, 1024], blocks: 2, dilation: 1}}
        - {model: unet-32, options: {widths: [64, 128, 256, 512, 1024]}}
  - says: A fixed width of 64 costs U-Net little
    where: Table V
    rule: matches
    network: {model: unet-32, options: {widths: [64, 64, 64, 64, 64]}}
    others: [{model: unet-32, options: {widths: [64, 128, 256, 512, 1024]}}]
    datasets: [MBD]
  - says: Adaptive fusion helps the widest U-Net
    where: Table VI
    rule: beats
    network: {model: unet-32, options: {widths: [64, 128, 256, 512, 1024], aff: true}}
    others: [{model: unet-32, options: {widths: [64, 128, 256, 512, 1024]}}]
    datasets: [MBD]
  - says: With 0.25 M parameters, SimpleUNet is comparable to the widest U-Net
    where: Table VII
    rule: matches
    network: simpleunet-64
    others: [{model: unet-32, options: {widths: [64, 128, 256, 512, 1024]}}]
    datasets: [MBD]
  - says: A kernel of 5 is best
    where: Table VIII
    rule: beats
    network: {model: simpleunet-64, options: {kernel: 5}}
    others: [simpleunet-64, {model: simpleunet-64, options: {kernel: 7}}]
    datasets: [MBD]
  - says: Dilation helps
    where: Table IX
    rule: beats
    network: simpleunet-64
    others: [{model: simpleunet-64, options: {dilation: 1}}]
    datasets: [MBD]
  - says: Selecting a quarter of the features costs little
    where: Table X
    rule: matches
    network: {model: simpleunet-64, options: {rate: 0.25}}
    others: [{model: simpleunet-64, options: {rate: 1}}]
    datasets: [MBD]
  - says: Two blocks beat one
    where: Table XI
    rule: beats
    network: {model: simpleunet-64, options: {blocks: 2}}
    others: [simpleunet-64]
    datasets: [MBD]
  - says: Adaptive fusion helps SimpleUNet-64
    where: Table XII
    rule: beats
    network: {model: simpleunet-64, options: {aff: true}}
    others: [simpleunet-64]
    datasets: [MBD]
  - says: Adaptive fusion helps SimpleESKNet-16
    where: Table XIV
    rule: beats
    network: simpleesknet-16-aff
    others: [{model: simpleesknet-16-aff, options: {aff: false}}]
    datasets: [KVASIR-SEG]
