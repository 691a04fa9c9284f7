"""Everything between users' data and `Events`, and between `Rows` and files.

A reader cuts an input into `Table`s. `layout` gives each column its role, `mapping` turns cells
into a `Draft`, and `draft.screen` validates it. Arrays from Python join at that last step.
"""
