"""Trials: what `gitgen try` asks, and the Change that the steps of a retry make of it."""
