# A table's own vectors, scored by every distance.
hydra:
  sweeper:
    params: {model: columns}
