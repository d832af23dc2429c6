"""Legal input that could stall the gate. Each load is a module, and a part for `--only`."""

from benchmarks.speed.stalls import feed_burst, large_dry_runs

LOADS = {
    "large_dry_runs": large_dry_runs.measure,
    "feed_burst": feed_burst.measure,
}
