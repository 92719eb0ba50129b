"""CompreFace's `/api/v1`, as thin adapters over the engine."""
