"""Each workload yields a column of figures for every agent or configuration that it measures."""

from collections.abc import Callable, Iterator

from ..options import Options
from ..results import Column
from .chain import chain, long
from .cluster import cluster
from .fleet import crowd, fleet
from .session import session
from .shell import shell

WORKLOADS: dict[str, Callable[[Options], Iterator[Column]]] = {
    workload.__name__: workload for workload in (session, chain, long, shell, fleet, crowd, cluster)
}
