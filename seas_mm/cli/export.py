import argparse
from pathlib import Path

from seas_mm.cli.arguments import add_import, import_modules
from seas_mm.inference.export import export_onnx


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path, metavar="OUT", help="a folder for the two ONNX files")
    parser.add_argument(
        "--size",
        nargs=2,
        type=int,
        metavar=("WIDTH", "HEIGHT"),
        help="of the input (default: --image's once resized, else the checkpoint's scale)",
    )
    parser.add_argument("--image", type=Path, help="a typical picture, to check the result on")
    add_import(parser)


def run(args: argparse.Namespace) -> None:
    import_modules(args.imports)
    done = export_onnx(args.checkpoint, args.out, args.size, args.image)
    print(
        f"Wrote {' and '.join(map(str, done.files))} for images of {done.size[0]}x{done.size[1]}."
    )
    print(f"onnxruntime agrees with PyTorch: vectors differ by {done.error:.1e} at most.")
