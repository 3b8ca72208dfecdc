"""For a practitioner: clusters, what sets them apart, and the clusters of new rows."""
