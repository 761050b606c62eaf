"""Times each row beside its peer, checks that the answers agree, and prints the ratio.

Both sides get the same cores and rounds, and a time is the median. The peer's precision is never the higher one,
unless it has no other. Arguments pick rows. The exit status is 1 if an answer disagrees.
"""

import os
import sys

from tabulate import tabulate
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import commands, fits, searches, sparse
from facesub import UserError
from facesub.core.parallel import CORES

ROWS = {
    "study": commands.study,
    "orl": commands.orl,
    "leave_one_out": commands.leave_one_out,
    "again": commands.again,
    "pca": fits.pca,
    "kernel_pca": fits.kernel_pca,
    "ica": fits.ica,
    "schedule": fits.schedule,
    "nmf": fits.factorisation,
    "sparse": sparse.sparse,
    "ranks": searches.ranks,
    "sweep": searches.sweep,
    "feret": commands.feret,
    "start": commands.start,
}


def _cells(row):
    beside = ["", ""] if row.peer is None else [f"{row.peer:.3g}", f"{row.peer / row.ours:.1f}×"]
    return [row.work, f"{row.ours:.3g}", *beside, row.rounds, row.check if row.agrees else f"DISAGREE: {row.check}"]


def main(names):
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"No row called {', '.join(unknown)}. Choose from: {', '.join(ROWS)}")
    # facesub uses every core whatever the shell says, so the peers must have them too.
    os.environ.update(OPENBLAS_NUM_THREADS=str(CORES), OMP_NUM_THREADS=str(CORES), MKL_NUM_THREADS=str(CORES))
    rows = []
    with threadpool_limits(CORES):
        for name in names or ROWS:
            print(f"Timing {name}", file=sys.stderr)
            try:
                rows += ROWS[name]()
            except UserError as error:
                print(f"Skipped {name}: {error}", file=sys.stderr)
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    print(f"{CORES} cores; BLAS kernels: {', '.join(sorted(kernels))}\n")
    headings = ["Work", "facesub (s)", "Peer (s)", "Ratio", "Rounds", "Answers"]
    print(tabulate([_cells(row) for row in rows], headings, "github", disable_numparse=True))
    sys.exit(not all(row.agrees for row in rows))


if __name__ == "__main__":
    main(sys.argv[1:])
