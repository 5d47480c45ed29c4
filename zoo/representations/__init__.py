"""What a model reads of a kernel: graphs, sequences and feature vectors."""
