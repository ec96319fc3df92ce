# Every candidate that was tried for the 2D recipe `default`. The test set is never scored here.
title: Recipe search on Kvasir-SEG's validation part
datasets:
  kvasir: {split: paper}
test: false
seeds: 1
recipe: simpleunet

tables:
  - title: Candidates for SimpleUNet-16, at 128×128
    name: candidates
    recipe: {size: 128}
    models:
      - {name: simpleunet-16, recipe: {name: paper}}
      - {name: simpleunet-16, recipe: {<<: &careful {warmup: 0.05, clip: 1}, name: "lr 0.01", lr: 0.01}}
      - name: simpleunet-16
        recipe: &turned
          <<: *careful
          name: "lr 0.01, turned"
          lr: 0.01
          augment: &turns {flip: [0, 1], rotate: 180, shift: 0.1, clahe: 0}
      - {name: simpleunet-16, recipe: &fast {<<: *turned, name: "lr 0.03, turned", lr: 0.03}}
      - name: simpleunet-16
        recipe:
          <<: *fast
          name: "lr 0.03, turned, strong"
          augment: {<<: *turns, scale: 0.35, stretch: 0.15, brightness: 0.35, contrast: 0.35, saturation: 0.35, hue: 0.04}
      - {name: simpleunet-16, recipe: {<<: *fast, name: "lr 0.03, turned, averaged", average: 0.02}}
    layout: &validation
      labels: {Network: $model, Recipe: $recipe}
      columns: [{show: dice, part: val}, {show: dice_pooled, part: val}]

  - title: The learning rate of large networks, over 10 epochs at 64×64
    name: large
    recipe: {size: 64, epochs: 10}
    models:
      - {name: unet-32, recipe: &flat {<<: *fast, name: "lr 0.03, short"}}
      - {name: unet-32, recipe: &scaled {<<: *fast, name: "lr scaled down, short", lr_params: 20000}}
      - &pretrained
        {name: pretrained-resnet18, model: "smp:Unet/tu-resnet18", options: {encoder_weights: imagenet}, recipe: *flat}
      - {<<: *pretrained, recipe: *scaled}
    layout: *validation

figures:
  - {kind: curves, tables: candidates}
