"""Everything between users' data and `Events`, and between `Rows` and files.

A reader (`text`, `binary`, `frames`) cuts an input into `Table`s. `columns` gives each column its
role and makes a `Draft`, which `draft.screen` validates. Arrays from Python join at that last step.
The ways in are `ingest`, `objects` and `side`; the ways out are `csvtext` and `export`.
"""
