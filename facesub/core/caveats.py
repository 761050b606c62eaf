"""What a result must say about itself, wherever it is shown."""

SYNTHETIC = "synthetic"
OVERLAP = "probes overlap training or gallery"
UNCONVERGED = "unconverged"
ON_PROBES = "chosen on the probes"

BACKDROP_NOTE = "The corners"
"""How the note on the backdrop begins. Stored runs hold it as text, and the page knows it by this."""
