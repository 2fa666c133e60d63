catalogue: soundscape-catalogue.yaml
systems: [system.py:RandomSystem]
