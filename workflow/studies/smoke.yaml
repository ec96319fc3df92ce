# Generated phantoms: shows in a few minutes, offline and on a CPU, that everything works.
title: Smoke test on generated phantoms
datasets:
  phantoms:
  phantoms-3d:
models:
  - simpleunet-16
  - {name: unet-8, model: unet-32, options: {widths: [8, 16, 32, 64, 128]}}
seeds: 2
