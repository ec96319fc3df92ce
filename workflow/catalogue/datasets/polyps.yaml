# docs/datasets.md explains the fields. Addresses and archive checksums are as public download scripts report them.

kvasir:
  title: Kvasir-SEG
  axes: 2
  cases: 1000
  page: https://datasets.simula.no/kvasir-seg/
  terms: Research and education only; commercial use needs written permission.
  citation: Jha et al., MMM 2020, doi 10.1007/978-3-030-37734-2_37
  archives:
    - file: kvasir-seg.zip
      mirrors:
        https://datasets.simula.no/downloads/kvasir-seg.zip: sha256:03b30e21d584e04facf49397a2576738fd626815771afbbf788f74a7153478f7
  digest: 010f104f211d4f8779ca72ce88868b6a6f71e6fd2216bd67511acd984b5d6043
  patterns:
    images: 'images/(?P<id>[^/]+)\.(?:jpg|png)'
    masks: 'masks/(?P<id>[^/]+)\.(?:jpg|png)'
  recognise: 'Kvasir-SEG/images/c[a-z0-9]{24}\.jpg'
  reading: {labels: {polyp: 255}, threshold: true}
  paper: {ratio: [700, 100, 200], by: image}
  published_as: KVASIR-SEG
  published_dice: pooled
