_target_: pytorch_lightning.Trainer
max_epochs: 100
accelerator: auto
devices: 1
logger: false
enable_checkpointing: false
enable_progress_bar: false
enable_model_summary: false
