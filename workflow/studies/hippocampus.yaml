# A stand-in for BraTS that trains in minutes. None of its scores is a cell of the SuperLightNet paper.
title: SuperLightNet and nnU-Net's network on the Decathlon's hippocampus task
datasets:
  hippocampus:
models:
  - superlightnet
  - nnunet-3d
recipe: {base: default, epochs: 30}
seeds: 1
