"""Reading a cluster or a dump, and judging each workload on its own. The only importer of `kubernetes`.

A `source.Source` (`live`, `watched` or `snapshots`) reads objects, and `observe` judges them: a reader in `kinds`
gives the facts of each workload, and `evidence` turns those into an outcome. `sharing` says what a snapshot may keep.
"""
