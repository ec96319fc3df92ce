title: SimpleUNet and SuperLightNet, regenerated
include: [simpleunet, superlightnet]
