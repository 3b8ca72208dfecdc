"""Fits concord's vote and the estimate of k to labelled data: `python -m bench.calibration`."""
