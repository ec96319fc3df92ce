ultralight-vm-unet:
  title: UltraLight VM-UNet
  create: lightseg.baselines.two_d.ultralight_vm_unet:UltraLightVMUNet
  axes: 2
  stride: 32
  credit: Wu et al., arXiv:2403.20035
  note: The original ends in one sigmoid channel. Here the last convolution has one channel for each class.
  options: {widths: [8, 16, 24, 32, 48, 64]}

segmamba:
  title: SegMamba
  create: lightseg.baselines.three_d.segmamba:SegMamba
  axes: 3
  stride: 16
  min_side: 32 # instance norm needs more than one voxel on the deepest level
  credit: Xing et al., MICCAI 2024
  note: The original refuses sizes whose voxels do not divide into its slices. Here zeros fill the gap.
  options: {widths: [48, 96, 192, 384], depths: [2, 2, 2, 2], slices: [64, 32, 16, 8], bottleneck: 768}

lightm-unet:
  title: LightM-UNet
  create: lightseg.baselines.three_d.lightm_unet:LightMUNet
  axes: 3
  stride: 8
  credit: Liao et al., arXiv:2403.05246
  options: {widths: [32, 64, 128, 256], depths: [1, 2, 2, 4]}
