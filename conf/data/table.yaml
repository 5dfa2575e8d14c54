_target_: asdsweep.data.table.Table
root: null # a CSV or Parquet file with a row for each clip
