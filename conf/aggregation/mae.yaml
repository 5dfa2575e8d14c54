# @package _global_
aggregation: mae
