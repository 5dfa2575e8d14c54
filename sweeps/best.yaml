# A portfolio of all families, the cheapest first, on one log-mel recipe.
defaults:
  - quick
  - _self_
hydra:
  sweeper:
    steps:
      idcae:
        model: idcae
        alpha: 0.75,0.9,1
        loss: mae,mse
        epochs: 3
        +model.least_steps: 100
      classifier:
        model: classifier
        model.augment: true,false
      wavenet:
        model: wavenet
        n_fft: 1024
        model.bottleneck: 8,16
        epochs: 20
        +model.least_steps: 25
