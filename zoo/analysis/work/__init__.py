"""What a launch executes, as the features that `features` lists and the cost model prices.

`account.accounts` is the entry. It checks each launch with `launches`, and then fills a
`ledger.Ledger`: from the source's own code in `asked` and `pipeline`, and from the optimised code
in the package `machine`. `assumptions` states whatever the counts had to guess.
"""
