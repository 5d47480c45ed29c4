"""`zoo tune`: each configuration of a space is a query, and their predictions are ranked."""
