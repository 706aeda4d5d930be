"""Records a run of a graph: its steps, writes, retries and timing."""
