# Breast ultrasound. The ratios of the paper's splits are the counts of SimpleUNet's Table I.

busi:
  title: BUSI
  axes: 2
  cases: 780
  page: https://scholar.cu.edu.eg/?q=afahmy/pages/dataset
  terms: The archive names no licence; redistribution is not clearly granted.
  citation: Al-Dhabyani et al., Data in Brief 28, 104863 (2020), doi 10.1016/j.dib.2019.104863
  archives:
    - file: Dataset_BUSI.zip
      mirrors:
        https://scholar.cu.edu.eg/Dataset_BUSI.zip: sha256:b2ce09f6063a31a73f628b6a6ee1245187cbaec225e93e563735691d68654de7
        https://www.kaggle.com/api/v1/datasets/download/aryashah2k/breast-ultrasound-images-dataset: sha256:7fffc86a517934da55021f66641d81383058d26a30adb0ffab3780ca7e52d57d
  digest: d2aaf95264c909d0524295bce2f6dc7584f2698acbabf104c07ae73831e8484d
  variants:
    256x256: {title: "BUSI, 256×256 derived copy", file: busi-256.zip, digest: bf81a521f3eb5a05420bf1513d06fec9b5357d80b614a2b9ce73c323596cd0fb}
    sample: {title: "BUSI, a sample of 20 scans", file: busi-sample.zip, digest: a48c784467034b9d6f47f944abbad790270611c0ab74d7e06a7d6d1e7b5cb9d0}
  patterns:
    images: '[^/]+/(?P<id>(?:benign|malignant|normal) \(\d+\))\.png'
    masks: '[^/]+/(?P<id>(?:benign|malignant|normal) \(\d+\))_mask(?:_\d+)?\.png'
    normal: 'normal-\d+'
  recognise: '(?:benign|malignant) \(\d+\)_mask\.png'
  reading: &lesion {labels: {lesion: 255}, threshold: true}
  # The paper trains on 451 and does not say which scan it dropped.
  paper: {ratio: [452, 65, 130], by: image}
  published_dice: pooled

datasetb:
  title: DatasetB (UDIAT)
  axes: 2
  cases: 163
  page: https://helward.mmu.ac.uk/STAFF/m.yap/dataset.php
  terms: By signed agreement; no redistribution.
  citation: Yap et al., IEEE JBHI 22(4), 1218-1226, doi 10.1109/JBHI.2017.2731873
  access: Sign the agreement at https://helward.mmu.ac.uk/STAFF/m.yap/dataset.php and mail it to the authors, who send original/ and GT/.
  patterns:
    images: 'original/(?P<id>\d{6})\.png'
    masks: 'GT/(?P<id>\d{6})\.png'
  recognise: 'original/\d{6}\.png'
  reading: *lesion
  paper: {ratio: [113, 17, 33], by: image}
  published_dice: pooled

breast:
  title: BrEaST
  axes: 2
  cases: 256
  page: https://www.cancerimagingarchive.net/collection/breast-lesions-usg/
  terms: CC BY 4.0
  citation: Pawłowska et al., Scientific Data 11, 148 (2024), doi 10.1038/s41597-024-02984-z; data doi 10.7937/9WKK-Q141
  archives:
    - file: BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip
      mirrors:
        https://www.cancerimagingarchive.net/wp-content/uploads/BrEaST-Lesions_USG-images_and_masks-Dec-15-2023.zip: sha256:c32e49cdfa54042e065582d0cb35978b5fc5e5b5e461b33bf773fb50cfdad355
  digest: a5bf8e92d9728fddf20b6cf31ca6fd506a6d7e0c68f6a31c65b7ec4afdfe5f19
  variants:
    256x256: {title: "BrEaST, 256×256 derived copy", file: breast-256.zip, digest: f0fc9643196784c3f1775444abc0bba77ee9d6d804b12d83650483fbade7edea}
    sample: {title: "BrEaST, a sample of 10 scans", file: breast-sample.zip, digest: ddb1da7e5db195d65610cda81bb1f73c8ef99dfa4baaaa029cca90421168b512}
  patterns:
    images: '(?P<id>case\d{3})\.png'
    # The `_other` masks mark further suspicious lesions, and are not part of the reference.
    masks: '(?P<id>case\d{3})_(?:tumor|(?P<skip>other\d))\.png'
    normal: 'case(?:045|061|209|213)'
  recognise: 'BrEaST[^/]*/case\d{3}_tumor\.png'
  reading: *lesion
  paper: {ratio: [175, 26, 51], by: image}
  published_dice: pooled

busbra:
  title: BUS-BRA
  axes: 2
  cases: 1875
  page: https://zenodo.org/records/8231412
  terms: CC BY 4.0
  citation: Gómez-Flores et al., Medical Physics 51, 3110-3123 (2024), doi 10.1002/mp.16812
  archives:
    - file: BUSBRA.zip
      mirrors:
        https://zenodo.org/records/8231412/files/BUSBRA.zip?download=1: &busbra sha256:ba3e6ed19cc37c682d8d39e25435bbf8a555a12cb7e641b5f2117685c95580ff
        https://zenodo.org/api/records/8231412/files/BUSBRA.zip/content: *busbra
  min_bytes: 120000000
  patterns:
    images: 'Images/bus_(?P<id>\d{4}-[lrs])\.png'
    masks: 'Masks/mask_(?P<id>\d{4}-[lrs])\.png'
    prefix: bus_
    group: '(\d{4})'
  recognise: 'Images/bus_\d{4}-[lrs]\.png'
  reading: *lesion
  paper: {ratio: [1311, 188, 376], by: image}
  published_dice: pooled

mbd:
  title: MBD
  axes: 2
  cases: 3074
  page: the pages of its sources
  terms: Those of its four sources.
  citation: Cite its four sources.
  sources: [busi, datasetb, breast, busbra]
  reading: *lesion
  # Each source is split by its own ratio.
  paper: {ratio: [2050, 296, 590], by: image}
  published_as: MBD
  published_dice: pooled
