"""From a table's columns to a draft of events: their roles, and the values in their cells."""
