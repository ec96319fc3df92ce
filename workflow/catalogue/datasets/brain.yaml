# Brain MRI.

brats2019:
  title: BraTS 2019
  axes: 3
  cases: 335
  channels: 4
  modalities: &modalities [FLAIR, T1 with contrast, T1, T2]
  page: https://www.med.upenn.edu/cbica/brats2019/data.html
  terms: Your own research, with citation; redistribution is not granted.
  citation: Menze et al. 2015, doi 10.1109/TMI.2014.2377694; Bakas et al. 2017, doi 10.1038/sdata.2017.117; Bakas et al. 2018, arXiv:1811.02629
  access: Register at https://www.med.upenn.edu/cbica/brats2019/data.html and unpack MICCAI_BraTS_2019_Data_Training.
  min_bytes: 1500000000
  variants:
    2018-2mm: {title: 21 BraTS 2018 cases at 2 mm, file: brats-2mm.zip, digest: ccb09ed149aa6a7a36c3b42cff4110941ee9318c3858f193fff0cb69447fbe56}
  patterns: &brats
    images: '(?P<id>[^/]+)_(?P<channel>flair|t1ce|t1|t2)\.nii(?:\.gz)?'
    masks: '(?P<id>[^/]+)_seg\.nii(?:\.gz)?'
    channels: [flair, t1ce, t1, t2]
    unlabelled: true
  recognise: 'BraTS19_[^/]+_seg\.nii(?:\.gz)?'
  reading: &tumour
    labels: {necrosis: 1, oedema: 2, enhancing: 4}
    regions: &regions {ET: [enhancing], TC: [necrosis, enhancing], WT: [necrosis, oedema, enhancing]}
  paper: {folds: 5, validation: false, by: image}
  published_as: BraTS2019

brats2021:
  title: BraTS 2021
  axes: 3
  cases: 1251
  channels: 4
  modalities: *modalities
  page: https://doi.org/10.7937/jc8x-9874
  terms: CC BY 4.0 (the TCIA release)
  citation: Baid et al., arXiv:2107.02314; Menze et al. 2015; Bakas et al. 2017
  access: Get the training set from TCIA (https://doi.org/10.7937/jc8x-9874, through Aspera) or Synapse (syn25829067, with an account).
  min_bytes: 6000000000
  variants:
    sample: {title: "BraTS 2021, one case", file: brats2021-sample.zip, digest: c7c506ade5042042d3c603211dd1dc65e3f44691d0eaaea24eaea2306040f469}
  patterns: *brats
  recognise: 'BraTS2021_\d{5}_seg\.nii(?:\.gz)?'
  reading: *tumour
  paper: {ratio: [7, 1, 2], by: image}
  published_as: BraTS2021

brats2023:
  title: BraTS 2023 glioma
  axes: 3
  cases: 1251
  channels: 4
  modalities: *modalities
  page: https://www.synapse.org/Synapse:syn51156910
  terms: Those that you accept on Synapse.
  citation: Baid et al., arXiv:2107.02314; Menze et al. 2015; Bakas et al. 2017
  access: Get the glioma training set from Synapse (syn51156910, with an account).
  min_bytes: 6000000000
  patterns:
    images: '(?P<id>[^/]+)-(?P<channel>t2f|t1c|t1n|t2w)\.nii(?:\.gz)?'
    masks: '(?P<id>[^/]+)-seg\.nii(?:\.gz)?'
    channels: [t2f, t1c, t1n, t2w]
    unlabelled: true
    group: '(.*-\d{5})-\d{3}$'
  recognise: 'BraTS-GLI-\d{5}-\d{3}-seg\.nii(?:\.gz)?'
  reading: {labels: {necrosis: 1, oedema: 2, enhancing: 3}, regions: *regions}

msd-brain:
  title: Decathlon brain tumours
  axes: 3
  cases: 484
  channels: 4
  modalities: [FLAIR, T1, T1 with contrast, T2]
  page: http://medicaldecathlon.com/
  terms: CC BY-SA 4.0
  citation: &decathlon Antonelli et al., doi 10.1038/s41467-022-30695-9
  archives:
    - file: Task01_BrainTumour.tar
      mirrors:
        https://msd-for-monai.s3-us-west-2.amazonaws.com/Task01_BrainTumour.tar: sha256:d423911308d2ae5396d9c6bf4fad2b68cfde2dd09044269da9c0d639c22753c4
  min_bytes: 4000000000
  patterns:
    images: 'imagesTr/(?P<id>BRATS_\d{3})\.nii(?:\.gz)?'
    masks: 'labelsTr/(?P<id>BRATS_\d{3})\.nii(?:\.gz)?'
  recognise: 'imagesTr/BRATS_\d{3}\.nii(?:\.gz)?'
  reading: {labels: {necrosis: 2, oedema: 1, enhancing: 3}, regions: *regions}

hippocampus:
  title: Decathlon hippocampus
  axes: 3
  cases: 260
  channels: 1
  page: http://medicaldecathlon.com/
  terms: CC BY-SA 4.0
  citation: *decathlon
  archives:
    - file: Task04_Hippocampus.tar
      mirrors:
        https://msd-for-monai.s3-us-west-2.amazonaws.com/Task04_Hippocampus.tar: sha256:282d808a3e84e5a52f090d9dd4c0b0057b94a6bd51ad41569aef5ff303287771
  digest: 4e9455ae15680a302806ff3db4470450a45a6fb897bc0052a19835224b153a24
  patterns:
    images: 'imagesTr/(?P<id>hippocampus_\d{3})\.nii(?:\.gz)?'
    masks: 'labelsTr/(?P<id>hippocampus_\d{3})\.nii(?:\.gz)?'
    # Inferred: an odd number and the next share their intensity scale, as the two sides of one scan would.
    group: '(\d{3})'
    paired: true
  recognise: 'imagesTr/hippocampus_\d{3}\.nii(?:\.gz)?'
  reading: {labels: {anterior: 1, posterior: 2}, lateral: false}
