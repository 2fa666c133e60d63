# python write_recordings.py && seldbench run benchmark.yaml
name: Six channels (synthetic)
catalogue: catalogue.yaml
systems: [beamformer.py:Beamformer]
