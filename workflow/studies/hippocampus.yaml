# A stand-in for BraTS that trains in minutes on a CPU. None of its scores is a cell of the SuperLightNet paper.
title: SuperLightNet and TransBTS on the Decathlon's hippocampus task
datasets:
  hippocampus:
models:
  - superlightnet
  - transbts
recipe: {base: default, epochs: 12, size: [32, 48, 32]}
seeds: 1
