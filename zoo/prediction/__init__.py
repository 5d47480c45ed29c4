"""Answers for a user's own kernels. `zoo` exports the public part, which is in `public.py`.

`options` and `queries` say what is asked. `driver` turns each query into `candidates`, has
`cost_model` or `torch_model` estimate them, and gathers the outcomes into `answers`.
"""
