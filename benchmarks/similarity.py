"""Time the class page with its similarity report, and count the planted copies that it lists.

The first class is model-written. The larger one adds students who each combine functions and
sentences of its independent students, so that every idiom recurs, as it does in a large class.
"""

import argparse
import random
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import time_call
from support.planted_copies import (
    Answers,
    list_planted_pairs,
    read_listed_pairs,
    read_mixed_class,
    store_class,
    write_class,
)


def extend_class(students: list[Answers], size: int) -> list[Answers]:
    """Add students whose parts come from those who neither copied nor were copied."""
    rng, sources = random.Random(0), {answers.source for answers in students}
    pool = [a for i, a in enumerate(students) if a.source is None and i not in sources]
    names = [
        "criterion_and_gradient",
        "train_perceptron",
        "batch_perceptron",
        "averaged_perceptron",
    ]
    functions = [
        [text for a in pool for text in re.findall(rf"^def {name}.*\n(?:\s.*\n)+", a.code, re.M)]
        for name in names
    ]
    sentences = [sentence for answers in pool for sentence in answers.prose.split(". ")]
    return students + [
        Answers("\n".join(map(rng.choice, functions)), ". ".join(rng.sample(sentences, 6)))
        for _ in range(size - len(students))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.similarity", description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[0, 120, 600])
    for size in parser.parse_args().sizes:
        students = extend_class(read_mixed_class(), size)
        with TemporaryDirectory() as directory:
            output = Path(directory, "out")
            store_class(write_class(Path(directory, "class"), students), output)
            command = [sys.executable, "-m", "ldfcourse", "term", output]
            seconds, _ = time_call(
                lambda command=command: subprocess.run(command, check=True, capture_output=True)
            )
            listed, planted = read_listed_pairs(output), list_planted_pairs(students)
        print(f"{len(students)} students: every table and page in {seconds:.1f} s")
        for kind in ("code", "prose"):
            own = {pair for pair in planted if pair[0] == kind}
            other_count = sum(pair[0] == kind for pair in listed - planted)
            print(
                f"  {kind}: {len(own & listed)} of {len(own)} copies, and {other_count} other pairs"
            )


if __name__ == "__main__":
    main()
