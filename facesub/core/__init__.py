"""What every other package stands on: errors, limits, threads, the cache, progress and plain documents."""
