"""The features, architectures and training hyperparameters of all networks."""

from dataclasses import replace

from ..spatial.features import Spectra
from .architectures import AttentionMatcherConfig, ConformerConfig, CrnnConfig, DcaseNetworkConfig
from .configs import LR_DECAY_COUNT, SizeConfig, StageConfig, TrainingConfig
from .features import DcaseExtractor, HistogramExtractor, MagnitudePhaseExtractor, MelCueExtractor, MelGccExtractor

_PUBLISHED_MATCHER = StageConfig(
    HistogramExtractor(sample_rate=32_000),
    CrnnConfig(
        filter_counts=(16, 32, 64),
        pool_sizes=((1, 1), (1, 2), (1, 2)),
        gru_size=128,
        convolutions_per_block=2,
        embedding_size=128,
    ),
    TrainingConfig(chunk_frames=208, hop_frames=50, duration=60, decay_start=40 / 60),
)

_PUBLISHED = SizeConfig(
    joint=StageConfig(
        MelGccExtractor(Spectra(rate=32_000, window=1024, hop=320, bands=96, gcc_window=2048)),
        CrnnConfig(
            filter_counts=(64, 128, 256, 512),
            pool_sizes=((2, 2), (2, 2), (2, 2), (2, 2)),
            gru_size=256,
            convolutions_per_block=2,
            band_reduction="mean",
        ),
        TrainingConfig(chunk_frames=208, hop_frames=50, duration=50, decay_start=30 / 50, amsgrad=True),
    ),
    matcher=_PUBLISHED_MATCHER,
    slot_matcher=_PUBLISHED_MATCHER,
)

_SMALL_MATCHER = StageConfig(
    HistogramExtractor(sample_rate=16_000, pool_frames=8),
    CrnnConfig(filter_counts=(32, 32), pool_sizes=((1, 2), (1, 1)), gru_size=96, pooling="stride", embedding_size=128),
    TrainingConfig(
        chunk_frames=26,
        hop_frames=26,
        duration=2000,
        duration_unit="steps",
        learning_rate=6e-3,
        decay_start=0.4,
        lr_decay=0.83,
        weight_decay=0.1,
    ),
    direction_encoding="vectors",
    threshold=0.5,
)

_SMALL = SizeConfig(
    joint=StageConfig(
        MelGccExtractor(Spectra(rate=16_000, window=512, hop=320, bands=48, gcc_window=512)),
        CrnnConfig(
            filter_counts=(32, 64, 64, 64), pool_sizes=((2, 2), (2, 2), (1, 2), (1, 2)), gru_size=64, pooling="stride"
        ),
        replace(
            _SMALL_MATCHER.training,
            chunk_frames=104,
            hop_frames=104,
            duration=5000,
            learning_rate=3e-3,
            max_band_shift=2,
        ),
        direction_encoding="vectors",
        threshold=0.5,
    ),
    matcher=_SMALL_MATCHER,
    slot_matcher=_SMALL_MATCHER,
    detector_lr_factor=3,
)

_BAND_MATCHER = replace(_SMALL_MATCHER, extractor=HistogramExtractor(sample_rate=16_000, pool_frames=8, by_band=True))

_SMALL_V2 = replace(
    _SMALL,
    joint=replace(
        _SMALL.joint, extractor=MelCueExtractor(sample_rate=16_000, window_samples=512, hop_samples=320, band_count=48)
    ),
    matcher=replace(
        _BAND_MATCHER,
        architecture=AttentionMatcherConfig(width=24, convolution_count=2),
        direction_encoding="azimuth cells",
        segment_frames=256,
    ).with_training(chunk_frames=52, hop_frames=52, batch_size=16),
    slot_matcher=_BAND_MATCHER,
).with_training(channel_swap=True, first_epoch=1)

SIZES = {"published": _PUBLISHED, "small": _SMALL, "small-v2": _SMALL_V2}

OFFICIAL_SELDNET = StageConfig(
    MagnitudePhaseExtractor(),
    CrnnConfig(
        filter_counts=(64, 64, 64),
        pool_sizes=((1, 8), (1, 8), (1, 4)),
        gru_size=128,
        pooling="max",
        gru_layer_count=2,
        multiply_gru_directions=True,
        head_hidden_size=128,
    ),
    TrainingConfig(chunk_frames=128, hop_frames=128, duration=250, batch_size=16, patience=30),
    direction_encoding="official",
    threshold=0.5,
)
"""The SELDnet of Adavanne, Politis and Virtanen, which was the baseline of DCASE 2019."""

_BASELINE_2022 = StageConfig(
    DcaseExtractor(),
    DcaseNetworkConfig(attention_layer_count=0),
    TrainingConfig(chunk_frames=250, hop_frames=250, duration=100, batch_size=128, target_stride=5),
    task="tracks",
    direction_encoding="xyz",
    threshold=0.5,
    segment_frames=250,
    pads_segments=True,
)
_BASELINE_2023 = replace(_BASELINE_2022, architecture=DcaseNetworkConfig(attention_layer_count=2))

DCASE_BASELINES = {
    2022: _BASELINE_2022,
    2023: _BASELINE_2023,
    2024: replace(_BASELINE_2023, direction_encoding="xyz+distance").with_training(duration=250),
    2025: replace(_BASELINE_2023, extractor=DcaseExtractor("none"), direction_encoding="xy+distance").with_training(
        duration=200, batch_size=256
    ),
}

CONFORMERS = {
    "published": StageConfig(
        DcaseExtractor(),
        ConformerConfig(
            stem_stride=(1, 1),
            filter_counts=(24, 48, 96, 192),
            band_pool_sizes=(4, 4, 2, 1),
            blocks_per_stage=2,
            projection_filter_count=256,
            width=256,
            conformer_block_count=8,
            attention_head_count=8,
            time_pool_size=5,
        ),
        TrainingConfig(
            chunk_frames=500,
            hop_frames=500,
            duration=100_000,
            duration_unit="steps",
            decay_start=0.7,
            lr_decay=0.05 ** (1 / LR_DECAY_COUNT),
            warmup=0.1,
            target_stride=5,
            channel_swap=True,
        ),
        direction_encoding="vectors and distance",
        threshold=0.5,
        segment_frames=500,
        pads_segments=True,
    ),
    "small": StageConfig(
        MelCueExtractor(sample_rate=24_000, window_samples=1024, hop_samples=480, band_count=64),
        ConformerConfig(
            stem_stride=(5, 2),
            filter_counts=(32, 64),
            band_pool_sizes=(4, 2),
            blocks_per_stage=1,
            projection_filter_count=64,
            width=96,
            conformer_block_count=2,
            attention_head_count=4,
            time_pool_size=1,
        ),
        TrainingConfig(
            chunk_frames=250,
            hop_frames=25,
            duration=4000,
            duration_unit="steps",
            batch_size=16,
            learning_rate=3e-3,
            decay_start=0.4,
            lr_decay=0.83,
            weight_decay=0.1,
            max_band_shift=2,
            warmup=0.05,
            target_stride=5,
            channel_swap=True,
        ),
        direction_encoding="vectors and distance",
        threshold=0.5,
        segment_frames=250,
        pads_segments=True,
    ),
}
