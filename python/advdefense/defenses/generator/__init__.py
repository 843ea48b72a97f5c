"""The real-time defence: a small network that runs once for each symbol.

The network sees the matched filter's output around a symbol, turned by that symbol's phase, so
level and rotation cannot matter to it. It gives two complex numbers, which weight two pulses.
"""
