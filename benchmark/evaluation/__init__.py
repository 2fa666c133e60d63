"""The evaluation stage: from stored references and predictions to a run's tables. It needs no audio and no system."""
