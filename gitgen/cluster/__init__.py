"""Reading a cluster or a dump, and judging each workload on its own. The only importer of `kubernetes`."""
