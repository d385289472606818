import csv
from pathlib import Path


def load_rates(path: Path) -> dict[str, float]:
    """Load the postage rate of each zone from a CSV file."""
    with path.open(newline="") as file:
        return {zone: float(rate) for zone, rate in csv.reader(file)}


def save_rates(path: Path, rates: dict[str, float]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rates.items())


def cheapest_zone(rates: dict[str, float]) -> str:
    return min(rates, key=rates.__getitem__)
