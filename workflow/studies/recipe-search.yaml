# Candidates for the 2D recipe `default`. The test set is never scored here.
title: Recipe search for SimpleUNet-16 on Kvasir-SEG's validation part, at 128×128
datasets:
  kvasir: {split: paper}
models: simpleunet-16
test: false
seeds: 2
recipe: {base: simpleunet, size: 128}
recipes:
  - {name: paper}
  - {name: "lr 0.003", lr: 0.003, warmup: 0.05, clip: 1}
  - {name: "lr 0.01", lr: 0.01, warmup: 0.05, clip: 1}
  - {name: "lr 0.003, turns", lr: 0.003, warmup: 0.05, clip: 1, augment: &turns {flip: [0, 1], rotate: 180, shift: 0.1, clahe: 0}}
  - {name: "lr 0.01, turns", lr: 0.01, warmup: 0.05, clip: 1, augment: *turns}
  - name: "lr 0.01, strong"
    lr: 0.01
    warmup: 0.05
    clip: 1
    augment: {<<: *turns, scale: 0.35, stretch: 0.15, shift: 0.15, brightness: 0.35, contrast: 0.35, saturation: 0.35, hue: 0.04}
  - {name: "lr 0.01, turns, averaged", lr: 0.01, warmup: 0.05, clip: 1, average: 0.02, augment: *turns}
  - {name: "lr 0.01, turns, decay 0.1", lr: 0.01, warmup: 0.05, clip: 1, weight_decay: 0.1, augment: *turns}
