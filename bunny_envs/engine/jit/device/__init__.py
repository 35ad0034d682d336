"""Compiling kernels for NVIDIA GPUs. It needs only llvmlite: the GPU's driver assembles the PTX."""

from bunny_envs.engine.jit.device.code import DeviceCode, device_code
from bunny_envs.engine.jit.device.linker import ENTRY, Linkage, Rule
