"""The arrays that hold a 2-D world's shapes, and the compiled kernels that query them."""
