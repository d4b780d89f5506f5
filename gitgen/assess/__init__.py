"""Reading git and the cluster, and judging what they show."""
