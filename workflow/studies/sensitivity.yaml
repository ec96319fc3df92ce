# How far the choices that the SimpleUNet paper leaves open move a score.
title: What the split and the loss do to SimpleUNet-16's score, at 128×128
datasets:
  kvasir: {split: paper}
  kvasir-split-1: {catalogue: kvasir, split: {by: image, seed: 1}}
  kvasir-split-2: {catalogue: kvasir, split: {by: image, seed: 2}}
  kvasir-split-3: {catalogue: kvasir, split: {by: image, seed: 3}}
  busi-random: {catalogue: busi, variant: 256x256, split: paper}
  busi-grouped: {catalogue: busi, variant: 256x256}
models: simpleunet-16
recipe: {base: simpleunet, size: 128}
seeds: 2
protocols: [strict, published]
tables:
  - title: Four random splits of Kvasir-SEG
    datasets: [kvasir, kvasir-split-1, kvasir-split-2, kvasir-split-3]
  - title: Three losses on Kvasir-SEG
    dataset: kvasir
    models:
      - simpleunet-16
      - {name: simpleunet-16, recipe: {loss: ce}}
      - {name: simpleunet-16, recipe: {loss: dice}}
  - title: BUSI split by image and by group of near-duplicates
    datasets: [busi-random, busi-grouped]
    seeds: 5
