//! Runs kernels: launches, memory and images, the interpreter and the simulator.

pub mod device;
mod dispatch;
pub mod engine;
pub mod grid;
pub mod image;
pub mod launch;
pub mod memory;
pub mod sim;
