# Dermoscopy. The organisers call the EXIF data unreliable. The 2018 training part holds 529 of the 2017 test images.

isic2017:
  title: ISIC 2017
  axes: 2
  cases: 2750
  page: https://challenge.isic-archive.com/data/
  terms: CC0
  citation: Codella et al., arXiv:1710.05006
  archives:
    - file: ISIC-2017_Training_Data.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2017/ISIC-2017_Training_Data.zip: &isic2017-1 md5:a14a7e622c67a358797ae59abb8a0b0c
        https://isic-challenge-data.s3.amazonaws.com/2017/ISIC-2017_Training_Data.zip: *isic2017-1
    - file: ISIC-2017_Training_Part1_GroundTruth.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2017/ISIC-2017_Training_Part1_GroundTruth.zip: &isic2017-2 md5:77fdbeb6fbec4139937224416b250f4c
        https://isic-challenge-data.s3.amazonaws.com/2017/ISIC-2017_Training_Part1_GroundTruth.zip: *isic2017-2
    - file: ISIC-2017_Validation_Data.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2017/ISIC-2017_Validation_Data.zip: &isic2017-3 md5:8d6419d942112f709894c0d82f6c9038
        https://isic-challenge-data.s3.amazonaws.com/2017/ISIC-2017_Validation_Data.zip: *isic2017-3
    - file: ISIC-2017_Validation_Part1_GroundTruth.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2017/ISIC-2017_Validation_Part1_GroundTruth.zip: &isic2017-4 md5:64d3e68fa2deeb8a5e89aa8dec2efd44
        https://isic-challenge-data.s3.amazonaws.com/2017/ISIC-2017_Validation_Part1_GroundTruth.zip: *isic2017-4
    - file: ISIC-2017_Test_v2_Data.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2017/ISIC-2017_Test_v2_Data.zip: &isic2017-5 md5:5f6a0b5e1f2972bd1f5ea02680489f09
        https://isic-challenge-data.s3.amazonaws.com/2017/ISIC-2017_Test_v2_Data.zip: *isic2017-5
    - file: ISIC-2017_Test_v2_Part1_GroundTruth.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2017/ISIC-2017_Test_v2_Part1_GroundTruth.zip: &isic2017-6 md5:b1742de6bd257faca3b2b21a4aa3b781
        https://isic-challenge-data.s3.amazonaws.com/2017/ISIC-2017_Test_v2_Part1_GroundTruth.zip: *isic2017-6
  min_bytes: 5000000000
  variants:
    256x192: {title: "ISIC 2017, 256×192 derived copy", file: isic2017-256x192.zip, digest: aac61141bd5cb14d3e800b0a5bba9f78c985881953d417ce5df4a380f3d08296}
    sample: {title: "ISIC 2017, a sample of 3 images", file: isic2017-sample.zip, digest: f677d76818b28378d5fcba75ee1472a03c11960fb6f8bacec44a47f9ddfc090a}
  patterns:
    images: 'ISIC-2017_(?P<part>Training|Validation|Test)(?:_v2)?_Data/(?P<id>ISIC_\d{7})\.jpg'
    masks: 'ISIC-2017_[^/]+_Part1_GroundTruth/(?P<id>ISIC_\d{7})_segmentation\.png'
  recognise: 'ISIC-2017_[^/]+_Data/ISIC_\d{7}\.jpg'
  reading: &lesion {labels: {lesion: 255}, threshold: true, exif: false}
  paper: {given: true}
  published_as: ISIC2017
  published_checkpoint: test

isic2018:
  title: ISIC 2018
  axes: 2
  cases: 3694
  page: https://challenge.isic-archive.com/data/
  terms: Treat as CC BY-NC 4.0; the LICENSE.txt in the archives decides.
  citation: Codella et al., arXiv:1902.03368; Tschandl et al., doi 10.1038/sdata.2018.161
  archives:
    - file: ISIC2018_Task1-2_Training_Input.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2018/ISIC2018_Task1-2_Training_Input.zip: &isic2018-1 sha256:80f98572347a2d7a376227fa9eb2e4f7459d317cb619865b8b9910c81446675f
        https://isic-challenge-data.s3.amazonaws.com/2018/ISIC2018_Task1-2_Training_Input.zip: *isic2018-1
    - file: ISIC2018_Task1_Training_GroundTruth.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2018/ISIC2018_Task1_Training_GroundTruth.zip: &isic2018-2 sha256:99f8b2bb3c4d6af483362010715f7e7d5d122d9f6c02cac0e0d15bef77c7604c
        https://isic-challenge-data.s3.amazonaws.com/2018/ISIC2018_Task1_Training_GroundTruth.zip: *isic2018-2
    - file: ISIC2018_Task1-2_Validation_Input.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2018/ISIC2018_Task1-2_Validation_Input.zip: &isic2018-3 sha256:0ea920fcfe512d12a6e620b50b50233c059f67b10146e1479c82be58ff15a797
        https://isic-challenge-data.s3.amazonaws.com/2018/ISIC2018_Task1-2_Validation_Input.zip: *isic2018-3
    - file: ISIC2018_Task1_Validation_GroundTruth.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2018/ISIC2018_Task1_Validation_GroundTruth.zip: &isic2018-4 sha256:f6911e9c0a64e6d687dd3ca466ca927dd5e82145cb2163b7a1e5b37d7a716285
        https://isic-challenge-data.s3.amazonaws.com/2018/ISIC2018_Task1_Validation_GroundTruth.zip: *isic2018-4
    - file: ISIC2018_Task1-2_Test_Input.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2018/ISIC2018_Task1-2_Test_Input.zip: &isic2018-5 sha256:e59ae1f69f4ed16f09db2cb1d76c2a828487b63d28f6ab85997f5616869b127d
        https://isic-challenge-data.s3.amazonaws.com/2018/ISIC2018_Task1-2_Test_Input.zip: *isic2018-5
    - file: ISIC2018_Task1_Test_GroundTruth.zip
      mirrors:
        https://isic-archive.s3.amazonaws.com/challenges/2018/ISIC2018_Task1_Test_GroundTruth.zip: &isic2018-6 sha256:2e8f6edce454a5bdee52485e39f92bd6eddf357e81f39018d05512175238ef82
        https://isic-challenge-data.s3.amazonaws.com/2018/ISIC2018_Task1_Test_GroundTruth.zip: *isic2018-6
  min_bytes: 10000000000
  patterns:
    images: 'ISIC2018_Task1-2_(?P<part>Training|Validation|Test)_Input/(?P<id>ISIC_\d{7})\.jpg'
    masks: 'ISIC2018_Task1_[^/]+_GroundTruth/(?P<id>ISIC_\d{7})_segmentation\.png'
  recognise: 'ISIC2018_Task1-2_[^/]+_Input/ISIC_\d{7}\.jpg'
  reading: *lesion
  paper: {given: true}
  published_as: ISIC2018
  published_checkpoint: test
