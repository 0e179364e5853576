"""The trainer for processors: machine code made for the layer sizes at hand, with LLVM.

General matrix libraries spend most of their time on calls and packing when a matrix is 16 by 16. Here one
function runs whole epochs of one member, whose weights never leave the fastest cache.
"""
