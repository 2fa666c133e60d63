# Three kinds of system, on synthetic sounds:  seldbench run examples/systems/benchmark.yaml
name: examples
catalogue: frontal
size: {train_files_per_class: 6, test_files_per_class: 2, min_seconds: 3}
systems:
  - name: numpy
    use: numpy_system.py:MySystem
    grid: {floor_db: [-25, -10]}
  - name: torch
    use: torch_system.py:AccdoaNet
    version: a   # trained once; a system without a version is computed by every run
    params: {steps: 2000}
  - name: command
    command: [python3, command.py, "{input}", "{output}"]
