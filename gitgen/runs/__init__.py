"""Cancelling scenarios, finishing a run and starting the next, each as a Change."""
