# The closed-form detectors: every pooling, each scored by every distance.
hydra:
  sweeper:
    steps:
      gaussian mean: {model: gaussian, model.pooling: mean}
      gaussian rank: {model: gaussian, model.pooling: rank, model.rank_decay: [0, 0.9, 0.99, 1.02]}
      gaussian modulation: {model: gaussian, model.pooling: modulation}
