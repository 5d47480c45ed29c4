"""A kernel as statements that can be rewritten, printed, and put back into its file."""
