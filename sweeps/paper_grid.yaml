# The 48 points of the IDCAE paper's section 3.5. The paper trains on every normal clip.
model:
  settle: false
data:
  holdout: 0
  additional: true
hydra:
  sweeper:
    params:
      alpha: 0.5,0.75,0.9
      C: 0,2.5,5,10
      mels: 128,256
      loss: mae,mse
