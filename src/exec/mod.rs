//! Runs kernels: launches, memory and images, the interpreter and the simulator.
