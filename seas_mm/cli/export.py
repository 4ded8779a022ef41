import argparse
from pathlib import Path

from seas_mm.cli.arguments import add_import, import_plugin
from seas_mm.limits import check_input_size
from seas_mm.paths import check_input, check_output_folder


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
    check_output_folder(args.out)
    check_input(args.checkpoint.expanduser())
    if args.size:
        check_input_size(args.size)
    if args.image:
        from seas_mm.images import check_decodes

        check_decodes(args.image)
    import_plugin(args.imports)
    from seas_mm.inference.export import export_onnx

    done = export_onnx(args.checkpoint, args.out, args.size, args.image)
    print(
        f"Wrote {' and '.join(map(str, done.files))} for images of {done.size[0]}x{done.size[1]}."
    )
    print(f"onnxruntime agrees with PyTorch: vectors differ by {done.error:.1e} at most.")
