"""Trainers over plain arrays: many small networks at once, flows and surrogates."""
