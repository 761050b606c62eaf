"""Times each row beside its peer, checks that the answers agree, and prints the ratio.

Arguments pick rows. The exit status is 1 if an answer disagrees; a missed target is only reported.
"""

import sys

from tabulate import tabulate
from threadpoolctl import threadpool_info

from benchmarks import commands, fits, searches
from facesub import UserError
from facesub.core.parallel import CORES

ROWS = {
    "study": commands.study,
    "pca": fits.pca,
    "ica": fits.ica,
    "schedule": fits.schedule,
    "nmf": fits.factorisation,
    "ranks": searches.ranks,
    "sweep": searches.sweep,
    "feret": commands.feret,
    "start": commands.start,
}


def main(names):
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"No row called {', '.join(unknown)}. Choose from: {', '.join(ROWS)}")
    rows = []
    for name in names or ROWS:
        print(f"Timing {name}", file=sys.stderr)
        try:
            rows += ROWS[name]()
        except UserError as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)
    table = [
        [
            row.work,
            f"{row.ours:.3g}",
            f"{row.peer:.3g}",
            f"{row.peer / row.ours:.2f}×",
            "" if row.target is None else f"{row.target:.2g}×{', missed' * (row.peer / row.ours < row.target)}",
            row.check if row.agrees else f"DISAGREE: {row.check}",
        ]
        for row in rows
    ]
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    print(f"{CORES} cores; BLAS kernels: {', '.join(sorted(kernels))}\n")
    print(
        tabulate(
            table, ["Work", "facesub (s)", "Peer (s)", "Ratio", "Target", "Answers"], "github", disable_numparse=True
        )
    )
    sys.exit(not all(row.agrees for row in rows))


if __name__ == "__main__":
    main(sys.argv[1:])
