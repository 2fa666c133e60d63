# A room and its anechoic counterpart (Table III of the paper), on synthetic sounds. First:
#   seldbench data fetch auditorium3 qu-kemar
catalogue: frontal
hrir: qu-kemar
size: {train_files_per_class: 6, test_files_per_class: 2, min_seconds: 3}
conditions:
  rooms:
    auditorium: {file: auditorium3, loudspeaker: 1}
systems: [segregated, fullstream]
