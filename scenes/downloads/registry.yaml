# The datasets of `seldbench data`. docs/data.md lists the source of each value and what is untested.
# The DCASE checksums are from the loaders of soundata (version 1.0.1, and commit 8cd04276 for the mic archives).
# null means that no checksum is known. Add one only from the publisher, a cited source or the file itself.
#
# `files` maps each file name to its checksum and size. The volumes of a split archive are in order, the .zip last.
# `min_file_counts` is the minimum number of extracted files that match each lower-case pattern.

nigens:
  title: NIGENS general sound events
  licence: CC BY-NC-ND 4.0
  page: https://zenodo.org/records/2535878
  note: The licence forbids distributing derivatives, so do not publish scenes rendered from these sounds.
  layout: nigens
  resources:
    - source: 2535878
      min_file_counts: {"*.wav": 897, "*.flist": 8}
      files: {NIGENS.zip: {size: 2174918847}}

qu-kemar:
  title: QU KEMAR anechoic head responses at 3 m
  licence: CC BY-NC-SA 3.0
  page: https://zenodo.org/records/55418
  note: The file and its checksum are those of the SFS Toolbox's copy. The file on Zenodo may differ in its bytes.
  layout: file
  resources:
    - source: https://raw.githubusercontent.com/sfstoolbox/data/HEAD/HRTFs
      files: {QU_KEMAR_anechoic_3m.sofa: git-blob:7b21a69932dacfc6c7c323be211eeb08af118c3c}

qu-kemar-corrected:
  title: QU KEMAR at 3 m, corrected below 100 Hz
  licence: CC BY 4.0
  page: https://github.com/spatialaudio/lf-corrected-kemar-hrtfs
  layout: file
  resources:
    - source: https://raw.githubusercontent.com/spatialaudio/lf-corrected-kemar-hrtfs/35d814d
      files:
        KEMAR_HRTFs_lfcorr.sofa:
          size: 2650816
          checksum: sha256:2c531e26b225435aabec05024c125ed96d55ced0a63d16b89f34e249d0dc4fd9

auditorium3:
  title: QU KEMAR room responses, Auditorium 3
  licence: CC BY 4.0
  page: https://zenodo.org/records/160749
  note: The checksum comes from one third party's notes, not from the publisher.
  layout: file
  resources:
    - source: 160749
      files: {QU_KEMAR_Auditorium3.sofa: md5:f5d47d69287334cef1737d88f68f7ba0}

dcase2019:
  title: TAU Spatial Sound Events 2019
  licence: TAU non-commercial
  page: https://zenodo.org/records/2599196
  default_parts: [foa, metadata]
  resources:
    - part: metadata
      source: 2599196
      min_file_counts: {"*.csv": 400}
      files: {metadata_dev.zip: md5:c2e5c8b0ab430dfd76c497325171245d}
    - part: foa
      source: 2599196
      min_file_counts: {"*.wav": 400}
      files:
        foa_dev.z01: md5:bd5b18a47a3ed96e80069baa6b221a5a
        foa_dev.z02: md5:5194ebf43ae095190ed78691ec9889b1
        foa_dev.zip: md5:2154ad0d9e1e45bfc933b39591b49206
    - part: mic
      source: 2599196
      min_file_counts: {"*.wav": 400}
      files:
        mic_dev.z01: md5:3234cf0bfa7b71465ae1d67c833f7c12
        mic_dev.zip: md5:6426da74fecb351dd5add56716499e40
    - part: metadata
      source: 3377088
      min_file_counts: {"*.csv": 100}
      files: {metadata_eval.zip: md5:a0ec7640284ade0744dfe299f7ba107b}
    - part: foa
      source: 3377088
      min_file_counts: {"*.wav": 100}
      files: {foa_eval.zip: md5:4a8ca8bfb69d7c154a56a672e3b635d5}
    - part: mic
      source: 3377088
      min_file_counts: {"*.wav": 100}
      files: {mic_eval.zip: md5:0ec2f743a61213480dae7d0b2f2e6c9d}

dcase2020:
  title: TAU-NIGENS Spatial Sound Events 2020
  licence: CC BY-NC 4.0
  page: https://zenodo.org/records/4064792
  default_parts: [foa, metadata]
  resources:
    - part: metadata
      source: 4064792
      min_file_counts: {"*.csv": 600}
      files: {metadata_dev.zip: md5:979f5551e987ed247404b80a2f1c3db1}
    - part: foa
      source: 4064792
      min_file_counts: {"*.wav": 600}
      files:
        foa_dev.z01: md5:86acab46854a57f5ba3e5b80a19c01b5
        foa_dev.z02: md5:363c8c159be003271c05a71a57b2ced4
        foa_dev.zip: md5:6aad48e7346884b3929245e7553fd97d
    - part: mic
      source: 4064792
      min_file_counts: {"*.wav": 600}
      files:
        mic_dev.z01: md5:3a2b0986d2a302498cd874d584d17689
        mic_dev.z02: md5:92f715cb74406d5556bce0fdf27f54e4
        mic_dev.zip: md5:9174daca52f393425120308ab5c14477
    - part: metadata
      source: 4064792
      min_file_counts: {"*.csv": 200}
      files: {metadata_eval.zip: md5:f3584166d9a63b43c1e301b6fb722293}
    - part: foa
      source: 4064792
      min_file_counts: {"*.wav": 200}
      files: {foa_eval.zip: md5:24c6ce2441df242d4e3b61e9bb27d0d7}
    - part: mic
      source: 4064792
      min_file_counts: {"*.wav": 200}
      files: {mic_eval.zip: md5:bca79b5f71b46e4cb191c54a611348a4}

dcase2021:
  title: TAU-NIGENS Spatial Sound Events 2021
  licence: CC BY-NC 4.0
  page: https://zenodo.org/records/5476980
  default_parts: [foa, metadata]
  resources:
    - part: metadata
      source: 5476980
      min_file_counts: {"*.csv": 600}
      files: {metadata_dev.zip: md5:cd8cd8b4dc9a3e3df91ac55c1ccf73b7}
    - part: foa
      source: 5476980
      min_file_counts: {"*.wav": 600}
      files:
        foa_dev.z01: md5:270a94dc5cd183ea6532c5a3f6e9036c
        foa_dev.zip: md5:80648b5f64b1b4a824084560f1334f54
    - part: mic
      source: 5476980
      min_file_counts: {"*.wav": 600}
      files:
        mic_dev.z01: md5:536a5ba37b0c39f54044932b75acb774
        mic_dev.zip: md5:a5131297547431160b732a3481626c2d
    - part: metadata
      source: 5476980
      min_file_counts: {"*.csv": 200}
      files: {metadata_eval.zip: md5:11c021253c8b55fd74083bd0a35c2ee4}
    - part: foa
      source: 5476980
      min_file_counts: {"*.wav": 200}
      files: {foa_eval.zip: md5:591f8d2b500a671ae34822b4ff1e0889}
    - part: mic
      source: 5476980
      min_file_counts: {"*.wav": 200}
      files: {mic_eval.zip: md5:3248aef229ab4e0e0603d7c2269f4f97}

starss22:
  title: STARSS22 (DCASE 2022)
  licence: MIT
  page: https://zenodo.org/records/6600531
  note: The development set and its checksums are those of the first release, record 6387880.
  default_parts: [foa, metadata]
  resources:
    - part: metadata
      source: 6387880
      min_file_counts: {"fold3_*.csv": 67, "fold4_*.csv": 54}
      files: {metadata_dev.zip: md5:b460e17e0848c49f03f238afb89fa87e}
    - part: foa
      source: 6387880
      min_file_counts: {"fold3_*.wav": 67, "fold4_*.wav": 54}
      files: {foa_dev.zip: md5:165dd033b262dc11a8853635c1def59b}
    - part: mic
      source: 6387880
      min_file_counts: {"fold3_*.wav": 67, "fold4_*.wav": 54}
      files: {mic_dev.zip: md5:46b55d0be507afa986cd29120e42b188}
    - part: foa
      source: 6600531
      min_file_counts: {"*.wav": 1}
      files: {foa_eval.zip: null}
    - part: mic
      source: 6600531
      min_file_counts: {"*.wav": 1}
      files: {mic_eval.zip: null}

starss23:
  title: STARSS23 (DCASE 2023 and 2024)
  licence: MIT
  page: https://zenodo.org/records/7880637
  default_parts: [foa, metadata]
  resources:
    - part: metadata
      source: 7880637
      min_file_counts: {"fold[34]_*.csv": 168}
      files: {metadata_dev.zip: null}
    - part: foa
      source: 7880637
      min_file_counts: {"fold[34]_*.wav": 168}
      files: {foa_dev.zip: null}
    - part: mic
      source: 7880637
      min_file_counts: {"fold[34]_*.wav": 168}
      files: {mic_dev.zip: null}
    - part: video
      source: 7880637
      files: {video_dev.zip: null}
    - part: foa
      source: 7880637
      min_file_counts: {"*.wav": 79}
      files: {foa_eval.zip: null}
    - part: mic
      source: 7880637
      min_file_counts: {"*.wav": 79}
      files: {mic_eval.zip: null}
    - part: video
      source: 7880637
      files: {video_eval.zip: null}

dcase2025:
  title: DCASE 2025 stereo SELD
  licence: MIT
  page: https://zenodo.org/records/15559774
  default_parts: [stereo, metadata]
  resources:
    - part: metadata
      source: 15559774
      min_file_counts: {"*.csv": 30000}
      files: {metadata_dev.zip: null}
    - part: stereo
      source: 15559774
      min_file_counts: {"*.wav": 30000}
      files: {stereo_dev.zip: null}
    - part: video
      source: 15559774
      files: {video_dev.zip: null}
    - part: stereo
      source: 15559774
      min_file_counts: {"*.wav": 10000}
      files: {stereo_eval.zip: null}
    - part: video
      source: 15559774
      files: {video_eval.zip: null}
