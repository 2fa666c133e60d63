"""Sound banks: finding, decoding and caching the dry sounds from which clips are rendered."""
