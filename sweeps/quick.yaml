# The closed-form views: the three of the fixed mix, and others that recorded faults may add.
hydra:
  sweeper:
    steps:
      gaussian: {model: gaussian, model.pooling: [quiet, modulation, mean]}
      gaussian upper: {model: gaussian, model.pooling: [change, loud], model.bands: upper}
