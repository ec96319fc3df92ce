# Recipe → number of spatial axes → settings. docs/training.md explains each setting.

simpleunet:
  2:
    epochs: 200
    batch: 16
    size: [256, 256]
    lr: 0.001
    schedule: cosine
    # The paper names these augmentations, but neither their strengths nor a loss: those are ours.
    loss: ce-dice
    augment: {flip: [1], scale: 0.2, clahe: 0.5, brightness: 0.2, contrast: 0.2, saturation: 0.2, hue: 0.02}

# As the published code trains, quirks included.
superlightnet:
  3:
    epochs: 298
    batch: 2
    size: [128, 128, 128]
    patches: centre
    reshuffle: false
    loss: sigmoid-bce-dice
    lr: 0.001
    schedule: oscillating
    validate_every: 4
    augment: {flip: [0, 1, 2], stripes: 0.1}

default:
  # The winner of the study `recipe-search`, with a minimum of steps for small datasets.
  2:
    epochs: 200
    min_steps: 4000
    batch: 16
    size: [256, 256]
    lr: 0.03
    lr_params: 20000
    warmup: 0.05
    clip: 1
    average: 0.02
    augment: {flip: [0, 1], scale: 0.2, rotate: 180, shift: 0.1, brightness: 0.2, contrast: 0.2, saturation: 0.2, hue: 0.02}
  3:
    epochs: 100
    min_steps: 10000
    batch: 2
    foreground: 0.33
    lr: 0.001
    warmup: 0.05
    clip: 1
    validate_every: 5
    augment: {flip: [0, 1, 2], scale: 0.15, rotate: 15, brightness: 0.1, contrast: 0.2, noise: 0.1}
