"""How English asks, as patterns over a lower-case sentence."""
