# A table's own vectors.
_target_: asdsweep.frontends.columns
name: columns
standardise: true
