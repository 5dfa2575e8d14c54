# The four closed-form views of the fixed mix.
hydra:
  sweeper:
    steps:
      gaussian: {model: gaussian, model.pooling: [quiet, modulation]}
      gaussian upper: {model: gaussian, model.pooling: [change, loud], model.bands: upper}
