_target_: asdsweep.data.dcase2020.Dcase2020
root: downloads/dcase2020 # where zips and unzipped folders are looked for, and put
url: https://zenodo.org
additional: false # the additional training set
evaluation: false # the unlabelled evaluation clips, and with them the additional set
