"""Winograd's minimal filtering: the same convolution in fewer multiplications.

On a CPU, fp32 `conv3d` already runs at the processor's peak, so this is the only way to be faster.
"""
