"""Answers for a user's own kernels. `zoo` exports the public part, which is in `public.py`."""
