//! A compiler back end for Intel Gen7 to Gen9 GPUs in which every stage is readable text.
#![allow(dead_code)]

#[doc(hidden)]
pub mod cli;
