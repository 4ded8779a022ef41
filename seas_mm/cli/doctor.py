import argparse
import platform
from importlib import import_module
from importlib.util import find_spec

from seas_mm import __version__
from seas_mm.compat.installation import fatal_problems, lesser_problems, version
from seas_mm.compat.ops import has_compiled_ops

_PACKAGES = (
    *("torch", "torchvision", "mmengine", "mmcv", "mmcv-lite", "mmdet", "mmpretrain", "numpy"),
    *("scipy", "timm", "openvino", "av", "lancedb", "fastapi", "onnxruntime", "ray", "openmim"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--selftest",
        action="store_true",
        help="also train and infer on this machine's device, for about a minute",
    )


def run(args: argparse.Namespace) -> int:
    facts = {
        "seas-mm": __version__,
        "python": f"{platform.python_version()}, {platform.platform()}",
    }
    facts |= {name: version(name) or "not installed" for name in _PACKAGES}
    facts["ops"] = "mmcv's compiled ops" if has_compiled_ops() else "torchvision's NMS and RoIAlign"
    # The set-up for searching has no torch on purpose.
    only_searches = not (find_spec("torch") or args.selftest) and bool(find_spec("openvino"))
    fatal = [] if only_searches else list(fatal_problems())
    try:
        facts |= _openvino_devices()
        if only_searches:
            facts["ops"] = "none: this set-up searches footage, and does not train"
            import_module("seas_mm.api")
        elif find_spec("torch"):
            facts |= _devices()
        if not (fatal or only_searches):
            import_module("seas_mm.plugin")
    except Exception as error:  # a broken set-up can raise anything
        fatal.append(f"loading fails with {error!r}: see docs/install.md for versions that work")
    for name, value in facts.items():
        print(f"{name:<13}{value}")
    lesser = list(lesser_problems()) if find_spec("torch") else []
    for kind, problems in (("problem", fatal), ("warning", lesser)):
        for problem in problems:
            print(f"{kind}: {problem}")
    failed = bool(fatal) or (args.selftest and not _passes_selftest())
    if not (failed or lesser):
        print("No problems found.")
    return int(failed)


def _passes_selftest() -> bool:
    from seas_mm.demo.selftest import run_selftest

    print("Self-test, with a tiny model of drawn people:", flush=True)
    failures = 0
    for name, verdict, detail in run_selftest():
        print(f"  {name:<23}{verdict:<9}{detail}", flush=True)
        failures += verdict == "FAILED"
    if failures:
        print(f"problem: {failures} of the checks failed; paste all of this into a bug report")
    return not failures


def _openvino_devices() -> dict[str, str]:
    if not find_spec("openvino"):
        return {}
    from seas_mm.openvino_models.runtime import cores, devices

    return {"openvino on": f"{', '.join(devices())}; {cores()} cores"}


def _devices() -> dict[str, str]:
    import torch

    from seas_mm.compat.cpu import has_bfloat16

    gpus = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
    bfloat16 = "with" if has_bfloat16() else "without"
    vectors = torch.backends.cpu.get_cpu_capability()
    return {
        "cpu": f"{torch.get_num_threads()} threads, {vectors}, {bfloat16} bfloat16",
        "gpus": f"{', '.join(gpus) or 'none'} (torch is built for CUDA {torch.version.cuda})",
        "device": "cuda" if gpus else "cpu",
    }
