edition: 2024
formats: [foa]
splits:
  development:
    - {train: 3, test: 4}
