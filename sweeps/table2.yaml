# All of the IDCAE paper's Table 2: the ablation, and the grid for its last row.
defaults:
  - ablation
  - _self_
hydra:
  sweeper:
    steps:
      Ensemble:
        data.additional: true
        alpha: 0.5,0.75,0.9
        C: 0,2.5,5,10
        mels: 128,256
        loss: mae,mse
