"""One LightningModule per task: loss, optimiser and what counts as a good choice."""
