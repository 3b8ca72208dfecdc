"""What to run: from a request to the runs of its grid."""
