"""The cost model as a model of the zoo. Stored checkpoints name its class by this path."""
