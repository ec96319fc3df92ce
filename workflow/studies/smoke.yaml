# Generated phantoms: shows in a few minutes, offline and on a CPU, that everything works.
title: Smoke test on generated phantoms
datasets:
  phantoms:
  phantoms-3d:
seeds: 2
tables:
  - title: Images
    dataset: phantoms
    models:
      - simpleunet-16
      - {name: unet-8, model: unet-32, options: {widths: [8, 16, 32, 64, 128]}}
    recipe: {base: simpleunet, epochs: 20, batch: 8, size: 64, lr: 0.01}
  - title: Volumes
    dataset: phantoms-3d
    models:
      - {name: unet-3d-16, model: unet-3d, options: {widths: [16, 16, 16, 16]}}
    recipe: {base: default, epochs: 15, size: 32, lr: 0.01}
    seeds: 1
