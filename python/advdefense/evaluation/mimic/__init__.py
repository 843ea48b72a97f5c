"""The mimic's scorecard: can anyone tell it from its decoy, and what does the link pay?"""
