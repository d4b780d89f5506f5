"""The search for an order of commands that breaks a promise.

`world` is what people and programs can do, and `cluster` the truth about every Job. `promises` and `agreement` say what
must hold. `stories` are the shortest orders that need each guard, and `machine` has Hypothesis make up others.
`reviewed_world` adds a forge and a reviewer, and `review_promises` says what gitgen owes that person.
"""
