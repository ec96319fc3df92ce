"""The catalogue's name for each network of the SimpleUNet paper's tables and of the 2D fingerprints."""

CATALOGUE_NAMES = {
    "simpleunet": "simpleunet-64",
    "simpleesknet": "simpleesknet-16-aff",
    "unet": "unet-32",
    "esknet": "esknet",
    "malunet": "malunet",
    "unext": "unext",
    "unext_s": "unext-s",
    "lbunet": "lb-unet",
    "ultralight_vmunet": "ultralight-vm-unet",
    "egeunet": "ege-unet",
    "tinyunet": "tinyu-net",
    "lfunet": "lf-unet",
    "mdanet": "mda-net",
    "unetv2": "unet-v2",
    "transunet": "transunet",
}
