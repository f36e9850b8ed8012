import os


def seeds(default: int) -> range:
    """SERAC_SEEDS sets how many seeds a random test tries, and SERAC_FIRST_SEED where they begin."""
    first = int(os.environ.get("SERAC_FIRST_SEED", 0))
    return range(first, first + int(os.environ.get("SERAC_SEEDS", default)))
