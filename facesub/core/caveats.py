"""What a result must say about itself, wherever it is shown."""

SYNTHETIC = "synthetic"
OVERLAP = "probes overlap training or gallery"
UNCONVERGED = "unconverged"
ON_PROBES = "chosen on the probes"
