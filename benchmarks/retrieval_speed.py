"""Time prototype queries, in memory and in a lasting index.

python benchmarks/retrieval_speed.py QUERIES.jsonl CORPUS.jsonl INDEX
"""

import sys
import time
from itertools import islice
from pathlib import Path

from codesum.retrieval.prototypes import Index, nearest
from codesum.retrieval.store import open_index
from codesum.training.rows import function_of, good_rows, pair_of

if __name__ == "__main__":
    queries, corpus, folder = map(Path, sys.argv[1:])
    functions = list(good_rows(queries, function_of))
    in_memory = Index.of(list(islice(good_rows(corpus, pair_of), 10_000)))
    for label, index in (("10,000 functions in memory", in_memory), (folder, open_index(folder))):
        for state in ("first pass", "second pass"):
            started = time.perf_counter()
            for function in functions:
                nearest(function, [index])
            each = 1000 * (time.perf_counter() - started) / len(functions)
            print(f"{label}, {state}: {each:.2f} ms a query")
