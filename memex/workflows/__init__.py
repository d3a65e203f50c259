"""Records into and out of a memex: the writer, the flow modules, loading and schedules."""
