//! Plans, checks and verifies where the ranks of a parallel job run.
//!
//! This crate is pure: text and values go in, values and text come out. It reads no file, environment or
//! clock, so the command line and the web page get the same answers from it.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod choice;
mod cpu;
mod document;
mod error;
mod finding;
mod host_name;
mod report;
#[cfg(test)]
mod schemas;
#[cfg(test)]
mod testing;
mod text;

pub mod checks;
pub mod env;
pub mod hosts;
pub mod input;
pub mod launcher;
pub mod limits;
pub mod node;
pub mod placement;
pub mod plan;
pub mod ucx;
pub mod workspace;

pub use cpu::{CpuSet, OsCpu};
pub use error::{Error, Result};
pub use finding::{Finding, Severity};
pub use report::{Block, Report, Style, Table};
pub use text::printable;
