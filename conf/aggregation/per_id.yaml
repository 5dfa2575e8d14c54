# @package _global_
aggregation: per_id
