# @package _global_
aggregation: mahalanobis
