"""Train and test systems in worker processes, and cache their models and predictions."""
