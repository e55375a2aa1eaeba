"""Halide as a side of a comparison: with a hand schedule, or with Adams2019's."""

import hashlib
import inspect
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import halide as hl  # type: ignore[import-not-found]
import halide_arrays
import halide_held_out
import halide_images
from halide_program import TARGET, Program
from sides import Side
from workloads import Arguments, Workload, result_of


def definition_of(workload: Workload) -> Callable[..., Program]:
    modules = halide_images, halide_arrays, halide_held_out
    found: Callable[..., Program] = next(
        getattr(module, workload.kernel) for module in modules if hasattr(module, workload.kernel)
    )
    return found


def define(workload: Workload) -> Program:
    constants = {name.lower(): value for name, value in workload.defines.items()}
    return definition_of(workload)(**constants)


def wrap(arguments: Arguments, workload: Workload) -> list[Any]:
    """Halide takes the output last, and an array's dimensions in the reverse order."""
    values = [*arguments, result_of(arguments)] if workload.in_place else arguments
    return [value if isinstance(value, int | float) else hl.Buffer(value) for value in values]


def runner(kernel: Any, values: list[Any]) -> Any:
    def run(count: int) -> None:
        for _ in range(count):
            kernel(*values)

    return run


def by_hand(workload: Workload, arguments: Arguments) -> Side:
    def build() -> tuple[Any, float]:
        program = define(workload)
        program.schedule()
        # The time that Python takes to build the pipeline is not Halide's.
        start = time.perf_counter()
        kernel = program.output.compile_to_callable(program.inputs, TARGET)
        return kernel, time.perf_counter() - start

    return Side(runner(build()[0], wrap(arguments, workload)), lambda: build()[1])


def estimate(program: Program, values: list[Any]) -> None:
    for parameter, value in zip([*program.inputs, program.output], values, strict=True):
        if isinstance(value, int | float):
            parameter.set_estimate(value)
        else:
            ranges = [hl.Range(0, value.dim(d).extent()) for d in range(value.dimensions())]
            parameter.set_estimates(ranges)


def by_adams2019(workload: Workload, arguments: Arguments, threads: int, cache: Path) -> Side:
    """The search takes up to minutes, so its result is kept."""
    program = define(workload)
    values = wrap(arguments, workload)
    sizes = [getattr(value, "shape", value) for value in arguments]
    key = f"{algorithm_of(workload)}{workload.defines}{sizes}{threads}{TARGET}"
    path = cache / f"{workload.name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.hlpipe"
    if not path.exists():
        print(f"Adams2019 is scheduling {workload.name}. This happens once.", file=sys.stderr)
        hl.load_plugin(str(next(Path(hl.install_dir()).rglob("libautoschedule_adams2019.so"))))
        estimate(program, values)
        pipeline = hl.Pipeline(program.output)
        options = {"parallelism": str(threads)}
        pipeline.apply_autoscheduler(TARGET, hl.AutoschedulerParams("Adams2019", options))
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        hl.serialize_pipeline(pipeline, str(partial))
        partial.replace(path)
    pipeline = hl.deserialize_pipeline(str(path), {})
    return Side(runner(pipeline.compile_to_callable(program.inputs, TARGET), values))


def algorithm_of(workload: Workload) -> str:
    """The source that defines it, up to its hand schedule."""
    return inspect.getsource(definition_of(workload)).partition("def schedule")[0]
