"""Pretrained weights and their index."""
