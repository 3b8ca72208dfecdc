from methods.cluster_count import estimate_clusters, modularity

__all__ = ["estimate_clusters", "modularity"]
