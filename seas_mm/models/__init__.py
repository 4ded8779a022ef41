"""SEAS and the two-step model, as components in MMDetection's registries."""

import seas_mm.compat.openmmlab  # noqa: F401
from seas_mm.models.anchors import RoundedAnchorGenerator
from seas_mm.models.backbones.base import SceneBackbone, Stage
from seas_mm.models.backbones.convnext import SceneConvNeXt
from seas_mm.models.backbones.libraries import SceneTimm
from seas_mm.models.backbones.resnet import SceneResNet
from seas_mm.models.backbones.solider import SceneSOLIDER
from seas_mm.models.detector import SEAS
from seas_mm.models.heads.base import IdentityHead
from seas_mm.models.heads.fmn import FMNHead, LinearFMNHead
from seas_mm.models.joint_detector import JointSearch
from seas_mm.models.layers.norm import BatchNorm
from seas_mm.models.losses.bnr import BNRLoss
from seas_mm.models.losses.boim import BOIMLoss
from seas_mm.models.losses.memory import OIMMemory
from seas_mm.models.losses.oim import OIMLoss
from seas_mm.models.necks.bmn import BMNNeck
from seas_mm.models.necks.embeddings import GlobalFeatureEmbedding, MultiGranularityEmbedding
from seas_mm.models.roi_heads.detection import PersonDetectionHead
from seas_mm.models.roi_heads.fitting import FittingDetectionHead
from seas_mm.models.roi_heads.joint import JointHead
from seas_mm.models.roi_heads.reid import PersonReIDHead
from seas_mm.models.roi_heads.roi_align import SceneRoIAlign
from seas_mm.models.roi_heads.sampler import BalancedSampler
from seas_mm.models.stripes import StripeBranch
from seas_mm.models.two_step.crop_embedder import CropEmbedder
from seas_mm.models.two_step.model import TwoStep
from seas_mm.models.two_step.onnx_embedder import OnnxEmbedder
from seas_mm.models.two_step.openvino_steps import OpenVINODetector, OpenVINOEmbedder
from seas_mm.models.two_step.timm_embedder import TimmEmbedder

__all__ = [
    "SEAS",
    "BMNNeck",
    "BNRLoss",
    "BOIMLoss",
    "BalancedSampler",
    "BatchNorm",
    "CropEmbedder",
    "FMNHead",
    "FittingDetectionHead",
    "GlobalFeatureEmbedding",
    "IdentityHead",
    "JointHead",
    "JointSearch",
    "LinearFMNHead",
    "MultiGranularityEmbedding",
    "OIMLoss",
    "OIMMemory",
    "OnnxEmbedder",
    "OpenVINODetector",
    "OpenVINOEmbedder",
    "PersonDetectionHead",
    "PersonReIDHead",
    "RoundedAnchorGenerator",
    "SceneBackbone",
    "SceneConvNeXt",
    "SceneResNet",
    "SceneRoIAlign",
    "SceneSOLIDER",
    "SceneTimm",
    "Stage",
    "StripeBranch",
    "TimmEmbedder",
    "TwoStep",
]
