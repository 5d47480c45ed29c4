"""What devices can do: profiles, architectures, cards and clpeak's logs. It needs no torch."""
