# The steps of the IDCAE paper's Table 2, each built on the one before.
model:
  settle: false
data:
  holdout: 0
hydra:
  sweeper:
    steps:
      Baseline: {data.additional: false, model: baseline}
      Architect: {data.additional: false, model.conditioned: false, model.standardise: false}
      Scaler: {data.additional: false, model.conditioned: false}
      Condition: {data.additional: false}
      AddDataset: {data.additional: true}
