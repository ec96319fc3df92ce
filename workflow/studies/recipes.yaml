# `default` was chosen on Kvasir-SEG's validation part, in `recipe-search`. Nothing was tuned on BUSI.
title: The SimpleUNet paper's recipe and the recipe default
datasets:
  kvasir: {split: paper}
  busi: {variant: 256x256}
  busi-small: {catalogue: busi, variant: 256x256, split: [1, 1, 8]}
recipes: [simpleunet, default]
seeds: 5
protocols: [strict, published]

tables:
  - title: Networks under 0.7 M parameters on Kvasir-SEG
    name: kvasir
    dataset: kvasir
    models: [simpleunet-16, lb-unet, unext-s, simpleesknet-32x2-aff]
    layout:
      labels: &labels {Network: $model, Recipe: $recipe}
      columns: [params, {show: dice, part: val}, dice, {show: dice_pooled, protocol: published}]
  - title: SimpleUNet-16 on BUSI, at 128×128
    name: busi
    dataset: busi
    models: simpleunet-16
    recipe: {size: 128}
    layout: &ultrasound
      labels: *labels
      columns: [{show: dice, part: val}, dice, dice_pooled, missed]
  - title: SimpleUNet-16 on a tenth of BUSI, at 64×64
    name: small
    dataset: busi-small
    models: simpleunet-16
    recipe: {size: 64}
    layout: *ultrasound
