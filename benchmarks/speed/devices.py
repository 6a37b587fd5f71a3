"""Learning on a CUDA GPU against the CPU: python -m benchmarks.speed.devices"""

import idml_widget as iw
from benchmarks.speed.measure import journeys, teach, teach_more, timed


def compare(n: int) -> None:
    data = journeys(n)
    for device in ("cpu", "cuda"):
        print(f"{device}, {n:,}")
        model = iw.CohortModel(device=device, verbose=False)
        timed("first fit", lambda m=model: m.fit(data))
        timed("fit", lambda m=model: m.fit(data), 3)
        teach(model)
        timed("round", lambda m=model: teach_more(m).refine(), 3)


if __name__ == "__main__":
    for patients in (5_000, 100_000):
        compare(patients)
