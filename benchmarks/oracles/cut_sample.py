"""Cut the QM9 sample: cut_sample.py FOLDER, where FOLDER has the three whole splits."""

import gzip
import random
import sys
from pathlib import Path

SAMPLE = Path(__file__).resolve().parents[2] / "crates/datasets/data/qm9"
SIZES = {"train": 4000, "val": 100, "test": 200}
END = b"$$$$\n"


def main(source: Path) -> None:
    for split, size in SIZES.items():
        name = f"{split}.sdf.gz"
        records = gzip.decompress((source / name).read_bytes()).split(END)[:-1]
        chosen = random.Random(0).sample(records, size)
        text = b"".join(record + END for record in chosen)
        (SAMPLE / name).write_bytes(gzip.compress(text, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
