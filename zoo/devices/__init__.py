"""What devices can do: profiles, their defaults and clpeak's logs. Free of torch."""
