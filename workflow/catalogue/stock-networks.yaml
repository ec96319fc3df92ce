# The networks that `smp:ARCHITECTURE/ENCODER` and `monai:NETWORK` name. `options` holds the arguments for which
# the library has no default, and those from which the stride follows.

smp:
  Unet: {}
  UnetPlusPlus: {}
  MAnet: {}
  Linknet: {}
  FPN: {}
  PSPNet: {}
  DeepLabV3: {}
  DeepLabV3Plus: {}
  PAN: {min_side: 128}
  UPerNet: {}
  Segformer: {}
  DPT: {options: {dynamic_img_size: true}}

monai:
  UNet:
    options: {channels: [16, 32, 64, 128, 256], strides: [2, 2, 2, 2], num_res_units: 2}
  AttentionUnet:
    options: {channels: [16, 32, 64, 128, 256], strides: [2, 2, 2, 2]}
  DynUNet:
    options: {strides: [1, 2, 2, 2, 2]}
  SegResNet:
    options: {blocks_down: [1, 2, 2, 4]}
  SegResNetDS:
    options: {blocks_down: [1, 2, 2, 4]}
  MedNeXt:
    options: {blocks_down: [2, 2, 2, 2]}
  MedNeXtS: {stride: 16}
  MedNeXtB: {stride: 16}
  MedNeXtM: {stride: 16}
  MedNeXtL: {stride: 16}
  BasicUNet: {stride: 16}
  BasicUNetPlusPlus: {stride: 16}
  VNet: {stride: 16}
  HighResNet: {stride: 1}
  FlexibleUNet:
    stride: 32
    options: {backbone: efficientnet-b0}
  AHNet: {stride: 32, min_side: 128}
  SwinUNETR: {stride: 32}
  UNETR: {stride: 16, needs: [axes, size]}
