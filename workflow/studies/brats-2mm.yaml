# Tries the SuperLightNet paper's recipe and both protocols in five folds. Too small and too short to rank anything.
title: A brief run of the BraTS protocol on 21 BraTS 2018 cases at 2 mm
datasets:
  brats-2mm: {catalogue: brats2019, variant: 2018-2mm}
models:
  - superlightnet
  - transbts
recipe: {base: superlightnet, epochs: 4, size: 48}
folds: 5
protocols: [strict, published]
