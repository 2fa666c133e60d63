catalogue: recording-catalogue.yaml
recordings: recordings
systems: [system.py:RandomSystem]
