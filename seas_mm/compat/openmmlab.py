"""Importing this module makes ``mmdet.models`` importable, or says in one line why not."""

from importlib import import_module

from seas_mm.compat.deferring import import_deferring
from seas_mm.compat.installation import fatal_problems, release
from seas_mm.compat.openmp import keep_whole_thread_teams
from seas_mm.compat.spinning import limit_spinning
from seas_mm.errors import InputError

for problem in fatal_problems():
    raise InputError(problem)

keep_whole_thread_teams()
limit_spinning()

# Torch's compiler and matplotlib take half a second each, and few commands need them.
if release("torchvision") >= (0, 19):  # older ones use the compiler at import
    import_deferring("torchvision", "torch._dynamo.utils", "is_compile_supported")
import_deferring("mmdet.utils", "mmdet.utils.mot_error_visualize", "imshow_mot_errors")

# mmpretrain's multimodal models fail to import beside transformers 5, taking mmdet.models along.
if release("transformers") >= (5,):
    vars(import_module("mmpretrain.utils.dependency"))["WITH_MULTIMODAL"] = False
