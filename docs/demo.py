"""Which rate constants shape a photoreceptor's answer to a flash? `make demo` runs this."""

import sys
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np

import kinsens as ks

CONSTANTS = ["kGa", "kPDE1", "kPDE2", "kGd"]


def print_table(scaled: ks.Response) -> None:
    current = scaled["J"]
    print("Phototransduction: a flash from 100 to 200 ms changes the current by J.")
    print("Under each constant k: d ln J / d ln k, the percent change in J for 1% more of k.\n")
    print(f"{'t (ms)':>7}{'J (pA)':>9}" + "".join(f"{name:>9}" for name in CONSTANTS))
    for i in sorted({*np.searchsorted(scaled.times, [150, 200, 400, 600]), current.argmax()}):
        row = "".join(f"{scaled['J', name][i]:9.3f}" for name in CONSTANTS)
        print(f"{scaled.times[i]:7.0f}{current[i]:9.3f}{row}" + ("  peak" if i == current.argmax() else ""))


def draw(trajectory: ks.Trajectory, scaled: ks.Response, path: Path) -> None:
    mpl.use("agg")
    figure, (above, below) = plt.subplots(
        2, sharex=True, figsize=(7.5, 5), height_ratios=(1, 2), layout="constrained"
    )
    trajectory.plot(ax=above).set(
        xlabel="", ylabel="J (pA)", title="A flash (shaded), and what sets the current"
    )
    scaled.plot(wrt=CONSTANTS, ax=below)
    for ax in (above, below):
        ax.axvspan(100, 200, color="0.92", zorder=0)
    figure.savefig(path, dpi=130)


def main(folder: Path) -> None:
    net = ks.examples.phototransduction()
    times = np.arange(0.0, 801.0)
    scaled = ks.response(net, times, outputs=["J"]).scaled()
    print_table(scaled)
    folder.mkdir(parents=True, exist_ok=True)
    table, figure = folder / "phototransduction.csv", folder / "phototransduction.png"
    scaled.save(table)
    draw(ks.simulate(net, times, outputs=["J"]), scaled, figure)
    page = folder / "report.html"
    ks.report(net, times[::4], page, wrt=CONSTANTS, outputs=["J", *net.species])
    print(f"\nWrote {table} and {figure}.\nFor every other analysis of this model, open {page} in a browser.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
